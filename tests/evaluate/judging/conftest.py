from one_process import one_process  # noqa: F401
