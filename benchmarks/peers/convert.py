"""The pickled pipeline in the forms that other servers load. Each function runs in its own library's environment."""

import pickle
from pathlib import Path


def to_onnx(pipeline: str, path: str) -> None:
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType

    model = pickle.loads(Path(pipeline).read_bytes())
    categories = model[0].transformers[0][2]
    inputs = [
        (name, (StringTensorType if name in categories else FloatTensorType)([None, 1]))
        for name in model.feature_names_in_
    ]
    Path(path).write_bytes(convert_sklearn(model, initial_types=inputs, options={"zipmap": False}).SerializeToString())


def to_mlflow(pipeline: str, path: str) -> None:
    from mlflow.sklearn import save_model

    model = pickle.loads(Path(pipeline).read_bytes())
    save_model(model, path, pip_requirements=[], serialization_format="cloudpickle", pyfunc_predict_fn="predict_proba")
