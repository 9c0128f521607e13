"""Why a node has no translation. The translator adds which node it was."""


class InvalidError(Exception):
    """The node breaks ONNX's rules."""


class UnsupportedError(Exception):
    """ONNX allows the node, but Smalti cannot run it."""


class UndecidedError(Exception):
    """The node's shape depends on values that only a call gives."""
