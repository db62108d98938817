"""The closer look at workloads, for the command and the page: what to read, and the answers."""

import asyncio
from collections.abc import Sequence

from exporter.kube.reader import Reader
from exporter.look.answer import answer
from exporter.look.question import Question
from exporter.look.survey import Survey, survey
from exporter.output.model import WorkloadExplanation

MOST_REQUESTS = 200
"""For each question."""


async def read_for(questions: Sequence[Question], store: Reader) -> list[Survey]:
    """They share one snapshot, and so must have been posed about the same nodes."""
    return await survey(questions, store.limited(MOST_REQUESTS * len(questions)))


async def closer_look(question: Question, store: Reader) -> WorkloadExplanation:
    [found] = await read_for([question], store)
    return await asyncio.to_thread(answer, question, found)
