"""An s3:// address that behaves as a `Path`. Nothing is cached, so every answer is the store's own."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PosixPath
from typing import IO, Any, NoReturn, Self

from obstore import exceptions
from obstore.store import S3Store

from iatro.errors import InputError
from iatro.files.s3_streams import RangeReader, Upload

_READ_AHEAD = 8 << 20
_REFUSED = "access refused; check the AWS_* variables and the bucket's policy"
# The store's own words are never shown: they may quote the access key.
_CAUSES = (
    ("NoSuchBucket", errno.ENXIO, "no such bucket"),
    ("403 Forbidden", errno.EACCES, _REFUSED),
    ("401 Unauthorized", errno.EACCES, _REFUSED),
    ("ExpiredToken", errno.EACCES, "AWS_SESSION_TOKEN has expired"),
    ("404 Not Found", errno.ENOENT, "no such file or folder"),
    ("412 Precondition Failed", errno.EEXIST, "another writer came first"),
    ("409 Conflict", errno.EEXIST, "another writer came first"),
    ("", errno.ECONNABORTED, "S3 did not answer; check AWS_ENDPOINT_URL, AWS_REGION and the keys"),
)


def region() -> str:
    return os.getenv("AWS_REGION") or os.getenv("AWS_DEFAULT_REGION") or "us-east-1"


def endpoint() -> str | None:
    return os.getenv("AWS_ENDPOINT_URL_S3") or os.getenv("AWS_ENDPOINT_URL")


class S3Path(PosixPath):
    """Held as /BUCKET/KEY. A folder exists when something lies in it."""

    def __str__(self) -> str:
        return ("s3:/" if self.root else "") + super().__str__()

    def __fspath__(self) -> NoReturn:
        # So a method that is not redefined here fails, and never touches the local disk.
        raise TypeError(f"{self} is not on a disk")

    def options(self) -> dict[str, str]:
        # Without a region, Polars would ask Amazon for the bucket's, whatever the endpoint.
        options = {"aws_region": region()}
        if address := endpoint():
            options |= {"aws_endpoint_url": address, "aws_allow_http": str(address[:5] == "http:").lower()}
        return options

    @contextmanager
    def _asking(self) -> Iterator[S3Store]:
        try:
            yield _store(self.parts[1], os.getenv("AWS_ACCESS_KEY_ID"), **self.options())
        except (exceptions.BaseError, FileNotFoundError) as error:
            code, cause = next((code, cause) for sign, code, cause in _CAUSES if sign in str(error))
            raise OSError(code, cause, str(self)) from None

    @property
    def _key(self) -> str:
        return "/".join(self.parts[2:])

    def resolve(self, strict: bool = False) -> Self:
        return self

    def stat(self, **_: Any) -> os.stat_result:
        with self._asking() as store:
            return os.stat_result((0, 0, 0, 0, 0, 0, store.head(self._key)["size"], 0, 0, 0))

    def tag(self) -> str:
        with self._asking() as store:
            return str(store.head(self._key)["e_tag"])

    def is_file(self, **_: Any) -> bool:
        try:
            return bool(self._key and self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self, **_: Any) -> bool:
        with self._asking() as store:
            return any(store.list(self._key, chunk_size=1)) or not self._key

    def exists(self, **_: Any) -> bool:
        return self.is_dir() or self.is_file()

    def iterdir(self) -> Iterator[Self]:  # type: ignore[override]
        with self._asking() as store:
            listing = store.list_with_delimiter(self._key)
        keys = {*listing["common_prefixes"], *(each["path"] for each in listing["objects"])}
        # Consoles and Hadoop mark a folder with an empty object of its own name.
        return (self / key.rpartition("/")[2] for key in keys - {self._key})

    def glob(self, pattern: str, **_: Any) -> Iterator[Self]:  # type: ignore[override]
        first, _slash, rest = pattern.partition("/")
        for child in self.iterdir():
            if fnmatchcase(child.name, first):
                yield from child.glob(rest) if rest else [child]

    def sizes(self) -> dict[str, int]:
        """Of all that lies under this folder, by key."""
        with self._asking() as store:
            return {each["path"]: each["size"] for each in store.list(self._key).collect()}

    def open(  # type: ignore[override]
        self, mode: str = "r", buffering: int = -1, encoding: str | None = None, **text: Any
    ) -> IO[Any]:
        stream: Any
        if "w" in mode:
            stream = Upload(self._put)
        else:
            stream = RangeReader(self._get, self.stat().st_size)
            stream = io.BufferedReader(stream, _READ_AHEAD) if buffering else stream
        return stream if "b" in mode else io.TextIOWrapper(stream, encoding, **text)

    def _get(self, start: int, end: int) -> memoryview:
        with self._asking() as store:
            return memoryview(store.get_range(self._key, start=start, end=end))

    def _put(self, content: bytes) -> None:
        with self._asking() as store:
            store.put(self._key, content)

    def write_if(self, tag: str | None, content: bytes) -> str:
        """Only over the content with this tag, or over none. Returns the new tag."""
        with self._asking() as store:
            done = store.put(self._key, content, mode={"e_tag": tag} if tag else "create")
        return str(done["e_tag"])

    def replace(self, target: Self) -> Self:  # type: ignore[override]
        with self._asking() as store:
            store.rename(self._key, target._key)
        return target

    def unlink(self, missing_ok: bool = True) -> None:
        with self._asking() as store:
            store.delete(self._key)

    def remove_all(self) -> None:
        with self._asking() as store:
            store.delete([self._key, *self.sizes()])

    def mkdir(self, *_: Any, **__: Any) -> None:
        pass


@cache
def _store(bucket: str, access_key: str | None, aws_allow_http: str = "false", **options: Any) -> S3Store:
    """One for each key and endpoint, so that connections are kept. It reads the keys itself."""
    roles = ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_")
    has_keys = access_key or any(name.startswith(roles) for name in os.environ)
    # The library would ask the machine's metadata service regardless.
    if not has_keys and os.getenv("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        raise InputError(f"s3://{bucket}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    return S3Store(bucket, client_options={"allow_http": aws_allow_http == "true"}, **options)
