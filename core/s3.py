"""Places in S3. boto3 finds the endpoint and the credentials, which nothing here holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from .errors import HandfarmError, missing_extra
from .store import Place, UnreachableError, s3_settings

try:
    import boto3
    from botocore import exceptions
    from botocore.config import Config
except ModuleNotFoundError as error:
    raise missing_extra("s3", "An s3:// address") from error

# A new SeaweedFS takes 15 s over its first write.
_PATIENCE = Config(connect_timeout=5, read_timeout=40, retries={"mode": "standard"})
_NO_ANSWER = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
)
_CREDENTIALS = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, on every machine"
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")


@lru_cache(maxsize=1)
def _client(_settings: object) -> Any:
    return boto3.Session().client("s3", config=_PATIENCE)


@dataclass(frozen=True)
class InBucket(Place):
    bucket: str
    key: str

    @classmethod
    def parse(cls, address: str) -> "InBucket":
        """`address` is what follows s3://."""
        if "@" in address and ":" in address.partition("/")[0]:
            raise HandfarmError(f"an s3:// address may not hold credentials. {_CREDENTIALS}.")
        bucket, *names = [name for name in address.split("/") if name] or [""]
        if not names:
            raise HandfarmError(f"s3://{bucket}: this names no object. Give s3://BUCKET/NAME.")
        return cls(bucket, "/".join(names))

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    def __truediv__(self, name: str) -> "InBucket":
        return InBucket(self.bucket, f"{self.key}/{name}")

    def beside(self, suffix: str) -> "InBucket":
        return InBucket(self.bucket, self.key + suffix)

    @contextmanager
    def _s3(self, *harmless: str) -> Iterator[Any]:
        """The client. A server's own words are left out of errors, as they may quote a key."""
        try:
            yield _client(s3_settings())
        except exceptions.ClientError as error:
            code = error.response.get("Error", {}).get("Code")
            if code == "NoSuchBucket":
                raise HandfarmError(f"{self}: there is no such bucket. Create it first.") from None
            if error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500:
                raise UnreachableError(
                    f"{self}: the store failed ({code}). Check that it is healthy and has room."
                ) from None
            if code not in harmless:
                raise HandfarmError(
                    f"{self}: the store refused ({code}). Check the credentials and their rights."
                ) from None
        except _NO_ANSWER as error:
            host = urlsplit(_client(s3_settings()).meta.endpoint_url).netloc.rpartition("@")[2]
            raise UnreachableError(
                f"{self}: cannot reach the store at {host} ({type(error).__name__}). "
                "Check the network and AWS_ENDPOINT_URL."
            ) from None
        except exceptions.NoCredentialsError:
            raise HandfarmError(f"{self}: no credentials were found. {_CREDENTIALS}.") from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise HandfarmError(
                f"{self}: the S3 client cannot use its settings ({type(error).__name__}). "
                "Check the bucket's name, the credentials, AWS_PROFILE and AWS_ENDPOINT_URL."
            ) from None

    def read(self) -> bytes | None:
        with self._s3("NoSuchKey") as s3:
            return bytes(s3.get_object(Bucket=self.bucket, Key=self.key)["Body"].read())
        return None

    def write(self, content: bytes, *, replace: bool = True, sync: bool = True) -> None:
        condition = {} if replace else {"IfNoneMatch": "*"}
        with self._s3(*(() if replace else _TAKEN)) as s3:
            s3.put_object(Bucket=self.bucket, Key=self.key, Body=content, **condition)

    def sync(self) -> None:
        """An object is durable once it is written."""

    def delete(self) -> None:
        keys = [(self / name).key if name else self.key for name, _ in self.files()]
        with self._s3() as s3:
            for start in range(0, len(keys), 1000):  # as many as one request may name
                batch = [{"Key": key} for key in keys[start : start + 1000]]
                s3.delete_objects(Bucket=self.bucket, Delete={"Objects": batch, "Quiet": True})

    def files(self) -> Iterator[tuple[str, int]]:
        with self._s3() as s3:
            first = s3.list_objects_v2(Bucket=self.bucket, Prefix=self.key, MaxKeys=1)
            yield from (("", x["Size"]) for x in first.get("Contents", ()) if x["Key"] == self.key)
            pages = s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket, Prefix=f"{self.key}/"):
                for entry in page.get("Contents", ()):
                    if not entry["Key"].endswith("/"):  # Some tools mark a folder so.
                        yield entry["Key"][len(self.key) + 1 :], entry["Size"]
