"""What a user must hear of a course: rules that were lost, and rows that were merged."""

from cognimat.situational.tables import Examples
from cognimat.spec.situational.schema import SituationalSpec
from cognimat.spec.state import State

ADVICE = {
    "refused": "The memory was full, so it refused {:,} lesson(s); raise rules.capacity or "
    "rules.tolerance.",
    "replaced": "The memory was full, so {:,} new rule(s) replaced the oldest; raise "
    "rules.capacity to keep them all.",
    "crowded": "An input had no receptor left, so {:,} lesson(s) were refused; raise "
    "rules.receptors or rules.resolution.",
    "revised": "{:,} lesson(s) contradicted a rule for the same situation, and the newer decision "
    "stands.",
}


def advice(state: State) -> list[str]:
    counts = {name: int(state[f"lessons.{name}"]) for name in ADVICE}
    return [ADVICE[name].format(count) for name, count in counts.items() if count]


def table_advice(spec: SituationalSpec, table: Examples) -> list[str]:
    lines = {
        "repeat an earlier one, and count once": table.duplicates,
        f'contradict an earlier one, and task.conflicts = "{spec.task.conflicts}" settles it': (
            table.contradictions
        ),
    }
    return [f"{count:,} row(s) of the table {what}." for what, count in lines.items() if count]
