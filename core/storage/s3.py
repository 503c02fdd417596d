"""Places in S3. boto3 finds the endpoint and the credentials, which nothing here holds."""

import os
import random
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from ..errors import HandfarmError, UnreachableError, missing_extra
from .environment import s3_settings

try:
    import boto3
    from botocore import exceptions
    from botocore.config import Config
except ModuleNotFoundError as error:
    raise missing_extra("s3", "An s3:// address") from error

_CUT_SHORT = exceptions.HTTPClientError, exceptions.IncompleteReadError
_CREDENTIALS = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, on every machine"
# Amazon asks that these be tried again. boto3 retries the first briefly, and the other never.
_BUSY = ("SlowDown", "ConditionalRequestConflict")
_TRIES_WHILE_BUSY, _LONGEST_PAUSE_S, _READS, _CONNECTIONS = 12, 20, 3, 10


def _pause_if_busy(response: Any, attempts: int, **_: Any) -> float | None:
    """The seconds until a request's next try, or None to leave that to boto3."""
    busy = response and response[1].get("Error", {}).get("Code") in _BUSY
    longest = min(0.05 * 2**attempts, _LONGEST_PAUSE_S)
    return random.uniform(0, longest) if busy and attempts < _TRIES_WHILE_BUSY else None


@lru_cache(maxsize=1)
def _new_client(_process: int, _settings: object) -> Any:
    config = Config(
        connect_timeout=5,
        read_timeout=40,  # A new SeaweedFS takes 15 s over its first write.
        retries={"mode": "standard"},
        max_pool_connections=_CONNECTIONS,
        # Many stores refuse boto3's own checksums. A request's signature covers its content.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    client = boto3.Session().client("s3", config=config)
    client.meta.events.register_first("needs-retry.s3", _pause_if_busy)
    return client


def _client() -> Any:
    """A forked process, such as a DataLoader's worker, must not share its parent's connections."""
    return _new_client(os.getpid(), s3_settings())


@dataclass(frozen=True)
class InBucket:
    """A `Place` in S3."""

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
            yield _client()
        except exceptions.ClientError as error:
            code = error.response.get("Error", {}).get("Code")
            if code == "NoSuchBucket":
                raise HandfarmError(f"{self}: there is no such bucket. Create it first.") from None
            if code == "NotImplemented":
                raise HandfarmError(
                    f"{self}: the store lacks a part of S3, most likely conditional writes "
                    "(If-None-Match). Upgrade it, or use a shared folder."
                ) from None
            if error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500:
                raise UnreachableError(  # boto3 reports a web page as a 500 too.
                    f"{self}: the store failed ({code}). Check that it is healthy and has room, "
                    "and that AWS_ENDPOINT_URL names its S3 port."
                ) from None
            if code not in harmless:
                raise HandfarmError(
                    f"{self}: the store refused ({code}). Check the credentials, and that they may "
                    "list the bucket and get, put and delete its objects."
                ) from None
        except (exceptions.ConnectionError, *_CUT_SHORT) as error:
            host = urlsplit(_client().meta.endpoint_url).netloc.rpartition("@")[2]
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

    def read(self, most_bytes: int | None = None) -> bytes | None:
        wanted = {"Bucket": self.bucket, "Key": self.key}
        if most_bytes is not None:
            wanted["Range"] = f"bytes=0-{most_bytes - 1}"
        with self._s3("NoSuchKey") as s3:
            try:
                for _ in range(_READS - 1):  # boto3's retries end when the headers have come.
                    body = s3.get_object(**wanted)["Body"]
                    with suppress(*_CUT_SHORT):
                        return bytes(body.read())
                return bytes(s3.get_object(**wanted)["Body"].read())
            except exceptions.ClientError as error:
                if error.response.get("Error", {}).get("Code") != "InvalidRange":
                    raise
                return b""  # An empty object has no first byte.
        return None

    def write(self, content: bytes, *, replace: bool = True, sync: bool = True) -> None:
        condition = {} if replace else {"IfNoneMatch": "*"}
        with self._s3(*(() if replace else ("PreconditionFailed",))) as s3:
            s3.put_object(Bucket=self.bucket, Key=self.key, Body=content, **condition)

    def sync(self, names: Iterable[str]) -> None:
        """An object is durable once it is written."""

    def free_bytes(self) -> None:
        """A bucket has no limit."""

    def delete(self, names: Iterable[str] = ("",)) -> None:
        """Key by key: a batch succeeds even if keys are refused, and needs boto3's checksum."""
        keys = [(self / name).key if name else self.key for name in names]
        with self._s3() as s3, ThreadPoolExecutor(_CONNECTIONS) as threads:
            list(threads.map(lambda key: s3.delete_object(Bucket=self.bucket, Key=key), keys))

    def files(self) -> Iterator[tuple[str, int]]:
        with self._s3() as s3:
            first = s3.list_objects_v2(Bucket=self.bucket, Prefix=self.key, MaxKeys=1)
            yield from (("", x["Size"]) for x in first.get("Contents", ()) if x["Key"] == self.key)
            pages = s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket, Prefix=f"{self.key}/"):
                for entry in page.get("Contents", ()):
                    if not entry["Key"].endswith("/"):  # Some tools mark a folder so.
                        yield entry["Key"][len(self.key) + 1 :], entry["Size"]
