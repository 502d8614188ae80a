"""MLflow: the store, runs, versions and the champion."""

import os

# Set here, before any module of this package imports MLflow.
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # The default waits four minutes.
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")
