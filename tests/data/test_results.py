import dataclasses
import datetime
from typing import Annotated, Literal, NotRequired, TypedDict

import pandas as pd
import pydantic
import pytest

import jupyter_agents as ja
from jupyter_agents.agent.tools.submit_result import Returns
from jupyter_agents.testing import call


class Finding(TypedDict):
    title: str
    line: NotRequired[int]


@dataclasses.dataclass
class Visit:
    day: datetime.date
    kind: Literal["new", "again"] = "new"


class Audit(TypedDict):
    findings: list[Finding]


class Tree(pydantic.BaseModel):
    size: Annotated[int, pydantic.Field(alias="Size"), pydantic.AfterValidator(lambda n: n * 2)]
    children: list["Tree"] = []


def submit(value):
    return call("submit_result", value=value)


@pytest.mark.parametrize(
    ("annotation", "wrong", "right", "value"),
    [
        (int, "many", 3, 3),
        (str, 3, "3", "3"),
        (float | None, [], None, None),
        (list[Finding] | None, [{}], '[{"title": "t"}]', [{"title": "t"}]),
        (Visit, {"day": "soon"}, {"day": "2024-01-02"}, Visit(datetime.date(2024, 1, 2))),
        (Audit, {"findings": [{}]}, {"findings": [{"title": "t"}]}, {"findings": [{"title": "t"}]}),
        (Tree, {}, {"Size": 1, "children": [{"Size": 2}]}, Tree(Size=1, children=[Tree(Size=2)])),
    ],
)
def test_a_value_is_validated_and_typed(project, model, annotation, wrong, right, value):
    model.on("Give", [submit(wrong), submit(right), "Given."])
    instance = project.spawn("Give", returns=annotation, read_only=True).wait()
    assert instance.value == value
    assert model.requests[-1].results[0].startswith("Invalid value")
    assert instance.df.to_parquet()


@pytest.mark.parametrize(
    "given", [[{"a": 1}, {"a": 2}], {"a": [1, 2]}, {"columns": ["a"], "data": [[1], [2]]}]
)
def test_a_table_from_json(project, model, given):
    model.on("Give", [submit([1, 2]), submit(given)])
    instance = project.spawn("Give", returns=pd.DataFrame, read_only=True).wait()
    pd.testing.assert_frame_equal(instance.value, pd.DataFrame({"a": [1, 2]}))


@pytest.mark.parametrize("script", [lambda request: submit("many"), "No value from me."])
def test_it_fails_after_a_few_tries(project, model, script):
    model.on("Give", script)
    instance = project.spawn("Give", returns=int, read_only=True).wait()
    assert instance.status == "failed"
    assert len(model.requests) <= 5
    with pytest.raises(ja.InstanceFailed):
        _ = instance.value


@pytest.mark.parametrize("annotation", [pd.Series, "int", {"n": int}, 3])
def test_a_type_that_json_cannot_carry_is_refused_at_the_call(project, annotation):
    with pytest.raises(TypeError, match="returns="):
        project.spawn("Give", returns=annotation)
    assert not len(project.instances)


def test_values_outlive_their_type():
    typed = Returns(Visit)
    plain = Returns.from_schema(typed.schema)
    stored = typed.accept({"day": "2024-01-02"})
    assert plain.columns(stored) == plain.load(stored) == {"day": "2024-01-02", "kind": "new"}
    with pytest.raises(ValueError, match="kind"):
        plain.accept({"day": "2024-01-02", "kind": "other"})
