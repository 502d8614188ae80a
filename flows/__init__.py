"""The Prefect flows, installed as `mixrformer.flows`. Their logic is in `mixrformer.pipeline`."""
