"""Every route of the contract, by resource. Each is thin: it reads its options, and calls one part of the service."""

from oddsmith.api.routes import aliases, ledger, models, scoring, service, training

ROUTES = [route for each in (training, scoring, models, aliases, ledger, service) for route in each.router.routes]
