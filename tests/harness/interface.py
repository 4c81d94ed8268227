"""What users' programs rely on, as lines that a later release must still have."""

import inspect
import re
import subprocess
from collections.abc import Iterator

import orrery
from google.protobuf import descriptor_pb2
from google.protobuf.descriptor import FileDescriptor
from orrery.v1 import orrery_pb2

from harness.server import BIN, ROOT


def descriptor() -> descriptor_pb2.FileDescriptorSet:
    found = descriptor_pb2.FileDescriptorSet()

    def add(file: FileDescriptor) -> None:
        if file.package.startswith("orrery") and all(f.name != file.name for f in found.file):
            for needed in file.dependencies:
                add(needed)
            found.file.add().ParseFromString(file.serialized_pb)

    add(orrery_pb2.DESCRIPTOR)
    return found


def api(files: descriptor_pb2.FileDescriptorSet) -> Iterator[str]:
    def within(
        scope: str, owner: descriptor_pb2.FileDescriptorProto | descriptor_pb2.DescriptorProto
    ) -> Iterator[str]:
        for enum in owner.enum_type:
            yield from (f"{scope}.{enum.name}.{one.name} = {one.number}" for one in enum.value)
        is_file = isinstance(owner, descriptor_pb2.FileDescriptorProto)
        for message in getattr(owner, "message_type" if is_file else "nested_type"):
            for f in message.field:
                kind = f"{f.label} {f.type_name or f.type} {f.proto3_optional}"
                yield f"{scope}.{message.name}.{f.name} = {f.number}: {kind}"
            yield from within(f"{scope}.{message.name}", message)

    for file in files.file:
        yield from within(file.package, file)
        for service in file.service:
            for m in service.method:
                kind = f"{m.client_streaming} {m.input_type} {m.server_streaming} {m.output_type}"
                yield f"{file.package}.{service.name}.{m.name}: {kind}"


def flags(*command: str) -> Iterator[str]:
    text = subprocess.check_output([BIN / command[0], *command[1:], "--help"], text=True)
    for spellings in re.findall(r"^  (-[-,\w]+)", text, re.MULTILINE):
        yield from (" ".join([*command, flag]) for flag in spellings.split(","))
    for subcommand in re.findall(
        r"^  ([a-z-]+)  ", text.partition("Subcommands:")[2], re.MULTILINE
    ):
        yield from flags(*command, subcommand)


def python_names() -> Iterator[str]:
    def described(name: str, thing: object) -> Iterator[str]:
        yield name
        if inspect.isfunction(thing):
            for place, one in enumerate(inspect.signature(thing).parameters.values()):
                in_order = one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
                yield f"{name}({one.name}{f' at {place}' if in_order else ''})"
        elif inspect.isclass(thing):
            members = {*dir(thing), *getattr(thing, "__annotations__", ())}
            for member in members - {*dir(dict), *dir(Exception)}.difference(vars(thing)):
                if not member.startswith("_"):
                    yield from described(f"{name}.{member}", getattr(thing, member, None))

    for module in orrery, orrery.aio, orrery.plot:
        own = (
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        )
        for name in getattr(module, "__all__", [n for n in own if not n.startswith("_")]):
            yield from described(f"{module.__name__}.{name}", getattr(module, name))


def names() -> set[str]:
    """Flags, metrics and Python's names. Another test holds the metrics to their manual."""
    metrics = re.findall(r"`(orrery_\w+)", (ROOT / "docs" / "metrics.md").read_text())
    return {*flags("orrery"), *flags("orrery-server"), *metrics, *python_names()}
