"""The report on a model, and the page at `/`."""

from oddsmith.web.assets import STATIC, page_policy, report_policy
from oddsmith.web.report import render_report
