"""The environment variables that configure S3."""

import os


def s3_settings() -> tuple[tuple[str, str], ...]:
    """A client or worker that began under other settings must not be used again."""
    return tuple((name, os.environ[name]) for name in sorted(os.environ) if name.startswith("AWS_"))
