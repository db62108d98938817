"""The closer look at one workload, for the command and the page: what to read, and the answer."""

import asyncio

from exporter.explain.model import WorkloadExplanation
from exporter.look.answer import answer
from exporter.look.question import Question
from exporter.look.survey import survey
from exporter.watch.store import Store

MOST_REQUESTS = 200


async def closer_look(question: Question, store: Store) -> WorkloadExplanation:
    """In a thread, so that a server goes on answering."""
    return await asyncio.to_thread(answer, question, await survey(question, store.limited(MOST_REQUESTS)))
