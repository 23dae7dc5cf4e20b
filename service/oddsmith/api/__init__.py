"""The HTTP service. A request passes the gateway, then takes the lean predict path or one of FastAPI's routes."""
