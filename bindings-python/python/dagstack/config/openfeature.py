"""A provider for the OpenFeature SDK. It needs the extra `openfeature`, which nothing else does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import ErrorCode
from openfeature.flag_evaluation import FlagResolutionDetails, FlagValueType, Reason
from openfeature.provider import AbstractProvider, Metadata

from ._callback import subscribe
from .config import Config, _host_of

__all__ = ["DagstackProvider"]

_T = TypeVar("_T")
_Object = Sequence[FlagValueType] | Mapping[str, FlagValueType]


class DagstackProvider(AbstractProvider):
    """Booleans are flags, with the targeting key as the customer id. Any other type is read from a config path."""

    def __init__(self, config: Config, path: str = "flags") -> None:
        """Serve the flags at `path`. Shutting the provider down leaves `config` open.

        Raises:
            ConfigError: A flag is invalid.
        """
        super().__init__()
        self._host = _host_of(config)
        self._flags = config.flags(path)
        self._unsubscribe: Callable[[], None] = lambda: None

    def get_metadata(self) -> Metadata:
        """Return the provider's name."""
        return Metadata(name="dagstack-config")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        """Start reporting changes."""
        self.shutdown()
        self._unsubscribe, _ = subscribe(self._host, self._report, "a provider", "on_flags_change", self._flags)

    def shutdown(self) -> None:
        """Stop reporting changes."""
        self._unsubscribe()

    def resolve_boolean_details(
        self, flag_key: str, default_value: bool, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[bool]:
        """Evaluate the flag `flag_key`."""
        customer_id = evaluation_context.targeting_key if evaluation_context else None
        return _details(self._host.call("resolve_flag", self._flags, flag_key, customer_id), default_value)

    def resolve_string_details(
        self, flag_key: str, default_value: str, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[str]:
        """Read the string at the path `flag_key`."""
        return self._read("string", flag_key, default_value)

    def resolve_integer_details(
        self, flag_key: str, default_value: int, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[int]:
        """Read the integer at the path `flag_key`."""
        return self._read("integer", flag_key, default_value)

    def resolve_float_details(
        self, flag_key: str, default_value: float, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[float]:
        """Read the number at the path `flag_key`."""
        return self._read("float", flag_key, default_value)

    def resolve_object_details(
        self, flag_key: str, default_value: _Object, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[_Object]:
        """Read the map or the list at the path `flag_key`."""
        return self._read("object", flag_key, default_value)

    def _read(self, kind: str, path: str, default: _T) -> FlagResolutionDetails[_T]:
        return _details(self._host.ask("resolve_setting", self._flags, kind, path), default)

    def _report(self, keys: list[str]) -> None:
        self.emit_provider_configuration_changed(ProviderEventDetails(flags_changed=keys))


def _details(resolution: tuple[Any, ...], default: _T) -> FlagResolutionDetails[_T]:
    value, reason, variant, flag_reason, version, code, message = resolution
    if code is not None:
        return FlagResolutionDetails(default, error_code=ErrorCode(code), error_message=message, reason=Reason(reason))
    metadata = {"version": version} if flag_reason is None else {"reason": flag_reason, "version": version}
    return FlagResolutionDetails(value, reason=Reason(reason), variant=variant, flag_metadata=metadata)
