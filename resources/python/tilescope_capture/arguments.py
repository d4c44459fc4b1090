"""A launch's arguments, as a launch file has them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tilescope_capture.constants import CaptureError, as_toml, constant_of, items_of, quoted
from tilescope_capture.memory import Region, View, regions_of, row_major, view_of


@dataclass
class Descriptor:
    tensor: View
    block: tuple[int, ...]


class Arguments:
    def __init__(self, given: dict[str, Any]) -> None:
        self.views: list[View] = []
        self.lets: list[View] = []
        self._names = set(given)
        self.values: dict[str, Any] = {}
        for name, value in given.items():
            try:
                self.values[name] = self._read(name, value)
            except CaptureError as error:
                raise CaptureError(f"argument '{name}': {error}") from None
        self.regions = regions_of(self.views)
        self.owners = [self._owner_of(region) for region in self.regions]

    def _new_name(self, stem: str, suffix: str) -> str:
        name = f"{stem.replace('.', '_')}_{suffix}"
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def _read(self, name: str, value: Any) -> Any:
        if isinstance(value, (tuple, list)):
            return tuple(self._read(f"{name}.{index}", item) for index, item in enumerate(items_of(value)))
        if hasattr(value, "block_shape") and hasattr(value, "base"):
            return self._read_descriptor(name, value)
        view = view_of(name, value)
        if view is None:
            return constant_of(value)
        if view.address % view.size:
            raise CaptureError("its address is no multiple of its elements' size")
        self.views.append(view)
        return view

    def _read_descriptor(self, name: str, value: Any) -> Descriptor:
        if hasattr(value, "layout") or getattr(value, "padding", "zero") != "zero":
            raise CaptureError("a launch file's descriptors have no layout, and pad with zeros")
        if getattr(value, "round_f32_to_tf32", False):
            raise CaptureError("a launch file's descriptors do not round to tf32")
        tensor: View = self._read(self._new_name(name, "tensor"), value.base)
        tensor.shape, tensor.strides = tuple(map(int, value.shape)), tuple(map(int, value.strides))
        self.lets.append(tensor)
        return Descriptor(tensor, tuple(map(int, value.block_shape)))

    def _owner_of(self, region: Region) -> View:
        """The first view if each is all of the memory, else a new flat tensor."""
        first = region.views[0]
        if all(region.is_filled_by(view) for view in region.views):
            return first
        count = -((region.base - region.end) // first.size)
        self.lets.append(View(self._new_name(first.name, "storage"), first.dtype, (count,), (1,), region.base))
        return self.lets[-1]

    def _table(self, view: View, fields: dict[str, dict[str, str]]) -> str:
        table = {"dtype": quoted(view.dtype), "shape": as_toml(view.shape)}
        if view.strides != row_major(view.shape):
            table["strides"] = as_toml(view.strides)
        for region, owner in zip(self.regions, self.owners):
            if view in region.views and view.address != region.base:
                table["offset"] = str((view.address - region.base) // view.size)
            if view in region.views and view is not owner:
                table["view_of"] = quoted(owner.name)
        table.update(fields.get(view.name, {}))
        return f"{{ {', '.join(f'{key} = {text}' for key, text in table.items())} }}"

    def spell(self, value: Any, fields: dict[str, dict[str, str]]) -> str:
        """`fields` has more fields for tensors, by their names."""
        if isinstance(value, tuple):
            return f"[{', '.join(self.spell(item, fields) for item in value)}]"
        if isinstance(value, Descriptor):
            return f"{{ descriptor = {quoted(value.tensor.name)}, block = {as_toml(value.block)} }}"
        return self._table(value, fields) if isinstance(value, View) else as_toml(value)

    def identity(self) -> list[str]:
        """Equal for launches that differ only in their tensors' addresses and contents."""
        return [self.spell(value, {}) for value in (*self.values.values(), *self.lets)]
