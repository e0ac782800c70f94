"""Turn the text of a factor into a tree of the few operations that are allowed. No text is ever run."""

import ast
import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..levels import all_plain
from .transforms import TRANSFORMS, Transform

_FUNCTIONS = {name: getattr(np, name) for name in ("log", "log1p", "exp", "sqrt", "abs", "sin", "cos")}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_LOGIC: dict[type, Callable[..., Any]] = {
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Invert: np.logical_not,
}
_OPERATORS = _ARITHMETIC | _COMPARISONS | _LOGIC
_TREATMENTS = "Treatment", "contr.treatment"
_ALLOWED = (
    "A formula may use columns (in backticks if need be), numbers, + - * / // % **, comparisons, & | ~, and the "
    f"functions C, I, {', '.join(_FUNCTIONS)} (these also as np.log and so on), {', '.join(TRANSFORMS)}"
)

QUOTED = r"""`[^`]*`|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""


@dataclass(frozen=True)
class Expression:
    """Two expressions of one kind with the same text are the same."""

    text: str
    operands: tuple[Expression, ...] = field(default=(), compare=False)

    def walk(self) -> Iterator[Expression]:
        """Itself, after all that it is made of."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def columns(self) -> list[str]:
        return list(dict.fromkeys(part.name for part in self.walk() if isinstance(part, Column | Matches)))


@dataclass(frozen=True, kw_only=True)
class Column(Expression):
    name: str


@dataclass(frozen=True, kw_only=True)
class Number(Expression):
    value: float


@dataclass(frozen=True, kw_only=True)
class Matches(Expression):
    """Whether a column has this text."""

    name: str
    level: str


@dataclass(frozen=True, kw_only=True)
class Operation(Expression):
    function: Callable[..., Any]
    is_boolean: bool = False


@dataclass(frozen=True, kw_only=True)
class Learnt(Expression):
    transform: Transform = field(compare=False)


@dataclass(frozen=True, kw_only=True)
class Categorical(Expression):
    """`C(...)`."""

    baseline: Any = None
    levels: tuple[Any, ...] | None = None


def column(name: str) -> Column:
    return Column(name, name=name)


def is_boolean(expression: Expression) -> bool:
    return isinstance(expression, Matches) or (isinstance(expression, Operation) and expression.is_boolean)


def has_many_columns(expression: Expression) -> bool:
    return isinstance(expression, Categorical) or (isinstance(expression, Learnt) and expression.transform.is_basis)


def _refusal(node: ast.AST, remedy: str = _ALLOWED) -> ValueError:
    return ValueError(f"{ast.unparse(node):.200} is not allowed in a formula. {remedy}")


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.List(items) | ast.Tuple(items) if not any(isinstance(item, ast.List | ast.Tuple) for item in items):
            return tuple(map(_literal, items))
    raise _refusal(node, f"An option must be a number, a text or a list of those. {_ALLOWED}")


def _operand(node: ast.expr) -> Expression:
    expression = _expression(node)
    if has_many_columns(expression):
        raise ValueError(f"{expression.text} gives several columns, so it cannot stand inside another expression")
    return expression


def _varying(expression: Expression) -> Expression:
    if not expression.columns():
        raise ValueError(f"{expression.text} names no column")
    return expression


def _categorical(call: ast.Call, inner: ast.expr, others: list[ast.expr]) -> Categorical:
    options = {}
    for name, node in [*(("contrast", node) for node in others), *((each.arg, each.value) for each in call.keywords)]:
        match name, node:
            case "contrast", ast.Call(function, [value], []) | ast.Call(
                function, [], [ast.keyword("reference" | "base", value)]
            ) if ast.unparse(function) in _TREATMENTS and "baseline" not in options:
                options["baseline"] = _literal(value)
            case "baseline" | "levels", _ if name not in options:
                options[name] = _literal(node)
            case _:
                raise _refusal(call, f"C takes a column, then Treatment(level) or baseline=, and levels=. {_ALLOWED}")
    if (levels := options.get("levels")) is not None:
        if not (isinstance(levels, tuple) and levels and len(set(levels)) == len(levels)):
            raise ValueError(f"In {ast.unparse(call)}, levels must list each level once")
        levels = tuple(all_plain(list(levels)))
    return Categorical(ast.unparse(call), (_varying(_operand(inner)),), baseline=options.get("baseline"), levels=levels)


def _learnt(call: ast.Call, name: str, inner: ast.expr, others: list[ast.expr]) -> Learnt:
    arguments, options = list(map(_literal, others)), {str(each.arg): _literal(each.value) for each in call.keywords}
    try:
        transform = TRANSFORMS[name](*arguments, **options)
    except (TypeError, ValueError) as error:
        cause = re.sub(r"^\w+\.__init__\(\)", name, str(error))
        raise ValueError(f"In {ast.unparse(call)}, {cause}") from None
    return Learnt(ast.unparse(call), (_varying(_operand(inner)),), transform=transform)


def _call(call: ast.Call) -> Expression:
    name, text = ast.unparse(call.func), ast.unparse(call)
    function = _FUNCTIONS.get(name.removeprefix("np."))
    match name, call.args, call.keywords:
        case "Q", [ast.Constant(str(quoted))], []:
            return column(quoted)
        case "I", [inner], []:
            operand = _operand(inner)
            if isinstance(operand, Column):
                return operand
            return Operation(text, (operand,), function=np.asarray, is_boolean=is_boolean(operand))
        case "C", [inner, *others], _:
            return _categorical(call, inner, others)
        case _, [inner, *others], _ if name in TRANSFORMS:
            return _learnt(call, name, inner, others)
        case _, [inner], [] if function:
            return Operation(text, (_operand(inner),), function=function)
    raise _refusal(call)


def _operation(node: ast.expr, operator: ast.AST, *operands: ast.expr) -> Expression:
    kind = type(operator)
    if kind not in _OPERATORS:
        raise _refusal(node, "Write a power as **" if kind is ast.BitXor else _ALLOWED)
    parts = tuple(map(_operand, operands))
    if kind in _LOGIC and not all(isinstance(part, Column) or is_boolean(part) for part in parts):
        raise _refusal(node, "& | ~ join comparisons, each in parentheses")
    return Operation(ast.unparse(node), parts, function=_OPERATORS[kind], is_boolean=kind not in _ARITHMETIC)


def _matches(node: ast.expr, operator: ast.cmpop, subject: ast.expr, level: str) -> Expression:
    if not (isinstance(operator, ast.Eq | ast.NotEq) and isinstance(found := _operand(subject), Column)):
        raise _refusal(node, "Text can be compared only with a column, by == or !=")
    matches = Matches(f"{found.text} == {level!r}", name=found.name, level=level)
    if isinstance(operator, ast.Eq):
        return matches
    return Operation(ast.unparse(node), (matches,), function=np.logical_not, is_boolean=True)


def _expression(node: ast.expr) -> Expression:
    match node:
        case ast.Name(name):
            return column(name.strip("`"))
        case ast.Constant(int() | float() as value):
            return Number(ast.unparse(node), value=float(value))
        case ast.Call():
            return _call(node)
        case ast.UnaryOp(operator, operand):
            return _operation(node, operator, operand)
        case ast.BinOp(left, operator, right):
            return _operation(node, operator, left, right)
        case ast.Compare(subject, [operator], [ast.Constant(str(level))]) | ast.Compare(
            ast.Constant(str(level)), [operator], [subject]
        ):
            return _matches(node, operator, subject, level)
        case ast.Compare(left, [operator], [right]):
            return _operation(node, operator, left, right)
    raise _refusal(node)


def _syntax_tree(source: str) -> ast.expr:
    """Names in backticks are no Python, so others stand in for them while the text is parsed."""
    quoted: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        if not match[0].startswith("`"):
            return match[0]
        name = f"_quoted_{len(quoted)}_"
        quoted[name] = match[0]
        return name

    tree = ast.parse(re.sub(QUOTED, stand_in, source).strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree


@functools.lru_cache(maxsize=1024)
def checked(source: str) -> Expression:
    try:
        expression = _expression(_syntax_tree(source))
    except (SyntaxError, RecursionError, OverflowError) as error:
        raise ValueError(f"{source:.200} cannot be read as part of a formula: {error}") from None
    return _varying(expression)
