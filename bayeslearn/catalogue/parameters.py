from bayeslearn.engine.parameters import Parameter, Prior  # noqa: F401
