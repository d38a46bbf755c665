"""One run of `predict --endpoint`, from the options to the file of predictions."""

from contextlib import closing
from dataclasses import asdict

from alchemy_clients.endpoints.answering_models import AnsweringModels
from alchemy_clients.endpoints.endpoint_asker import EndpointAsker
from alchemy_clients.endpoints.journal import journal_beside
from alchemy_clients.endpoints.request_bodies import RequestSettings, refuse_reserved
from alchemy_clients.endpoints.server import Server
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate import EndpointOptions, PredictionJob, WrittenReplies
from alchemy_core.files import STDOUT
from alchemy_core.runtime import log
from alchemy_core.utils.wording import plural


def write_predictions(job: PredictionJob, options: EndpointOptions) -> list[WrittenReplies]:
    """Ask for all replies that the journal lacks, and write the file. Then raise DataError if some failed."""
    if job.output == STDOUT or job.output.is_dir():
        raise AlchemyError("--endpoint needs a file as its output, beside which replies are saved as they arrive")
    job.decoding.refuse_model_settings("a server")
    refuse_reserved(options.parameters)
    server = Server(options.url, chat=job.prompting.chat, timeout=options.timeout, key_variable=options.key_variable)

    with closing(server), journal_beside(job.output) as journal:
        if journal.is_of_first_version and job.prompting.explain:
            log.warning(
                f"{journal.path} has replies from an earlier Alchemy, whose --explain had another wording. "
                "They stay in that file, but are not reused: each prompt is asked once in today's wording."
            )
        # Requests stay as that version made them, so that its replies fit, and one file does not mix two kinds.
        sends_top_p_of_1 = not journal.is_of_first_version
        settings = RequestSettings(job.model, job.decoding, job.seed, options.parameters, sends_top_p_of_1)
        models = AnsweringModels(job.model, journal.path, may_mix=options.mixed_models)
        asker = EndpointAsker(server, settings, journal, models, options.concurrency)

        tables = job.tables(asker, ("id", *asker.reply_columns))
        parameters = server.without_key(dict(options.parameters))
        (file,) = job.save(tables, decoding=settings.sent(), endpoint=server.url, parameters=parameters)

    usage = asker.usage
    written = WrittenReplies(file.path, file.records, file.bytes, usage=asdict(usage))
    if usage.reused:
        log.info(f"{usage.reused:,} of the replies are those saved in {journal.path}; delete it to ask afresh")
    if usage.failed:
        total = usage.answered + usage.reused + usage.failed
        raise DataError(
            f"{plural(usage.failed, 'request')} of {total:,} failed, the first with {asker.first_error}\n"
            f"{file.path} has the other replies. The same command repeats only what failed.\n"
            f"This run sent {written.describe_usage()}."
        )
    return [written]
