import gzip
import http.client
import json
import select
import time

from google.protobuf.json_format import ParseDict
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from masft_core import Project
from masft_core.importing.live import receiving
from masft_core.runtime.session import FolderSession
from masft_core.web.http.live_routes import JSON, MAX_BYTES, MOST_AT_ONCE, PROTOBUF
from tests.importing.live.spans import chat, chat_attributes, request, root
from tests.support import Server


def run_an_agent(exporter):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("jars")
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "Counter"}
    with tracer.start_as_current_span("invoke_agent Counter", attributes=agent):
        tracer.start_span("chat", attributes=chat_attributes("Count the jars.", "Four 🫙.")).end()
    provider.shutdown()


def test_a_shared_server_takes_traces_from_the_real_exporter_and_refuses_as_the_protocol_says(tmp_path, monkeypatch):
    with Server(tmp_path / "project", sign_in=True) as server:
        with FolderSession(server.folder) as session:
            ended, token = session.call(receiving.set_token), session.call(receiving.set_token)
        allowed = {"Authorization": f"Bearer {token}", "Content-Type": JSON}

        def status(body, **headers):
            return server.request("POST", "/v1/traces", body, allowed | headers)[0]

        assert status({}, Authorization=f"Bearer {ended}") == status({}, Authorization="") == 401
        assert server.request("GET", "/api/export?table=traces", headers=allowed)[0] == 401
        assert server.request("POST", "/api/call", b"", allowed)[0] == 403
        assert status({}, **{"Content-Type": "text/plain"}) == 415
        assert status(b"{") == status([1]) == status(b"\xff\xff", **{"Content-Type": PROTOBUF}) == 400
        assert status(b"{}", **{"Content-Encoding": "gzip"}) == 400
        too_large = b" " * (MAX_BYTES + 1)
        assert status(too_large) == status(gzip.compress(too_large, 1), **{"Content-Encoding": "gzip"}) == 413
        assert status(b"", **{"Content-Type": PROTOBUF}) == 200
        answer = json.loads(server.request("POST", "/v1/traces", request({"name": "no ids"}), allowed)[1])
        assert answer["partialSuccess"]["rejectedSpans"] == 1
        unplaced = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "gen_ai.choice"}, {"body": {}}]}]}]}
        answer = json.loads(server.request("POST", "/v1/logs", unplaced, allowed)[1])
        assert answer["partialSuccess"]["rejectedLogRecords"] == 1
        packed = ParseDict(unplaced, ExportLogsServiceRequest()).SerializeToString()
        assert server.request("POST", "/v1/logs", packed, allowed | {"Content-Type": PROTOBUF})[0] == 200
        assert server.request("POST", "/v1/logs", unplaced, {"Content-Type": JSON})[0] == 401

        uploads = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(MOST_AT_ONCE + 1)]
        for upload in uploads:
            upload.request("POST", "/v1/traces", None, allowed | {"Content-Length": "2"})
        [answered], _, _ = select.select([upload.sock for upload in uploads], [], [], 20)
        for upload in uploads:
            if not (is_refused := upload.sock is answered):
                upload.send(b"{}")
            reply = upload.getresponse()
            assert (reply.status, reply.headers["Retry-After"]) == ((429, "1") if is_refused else (200, None))
            upload.close()

        assert status(request(chat("a", 1, "Count the lids.", "Five."), root("a"))) == 200
        server.stop()
        server.start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        monkeypatch.setenv(*receiving.token_variable(token).split("=", 1))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        run_an_agent(OTLPSpanExporter())
        run_an_agent(OTLPSpanExporter(compression=Compression.Gzip))
        project, deadline = Project(server.folder), time.monotonic() + 60
        while len(turns := project.table("turns")) < 6 and time.monotonic() < deadline:
            time.sleep(0.3)
        said = list(zip(turns["speaker"], turns["text"], strict=True))
        assert said[1::2] == [("Keeper", "Five."), ("Counter", "Four 🫙."), ("Counter", "Four 🫙.")]
