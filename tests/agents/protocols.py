"""A scripted model. It makes its next tool call by counting the results in the request."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Iterator

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json


@dataclass
class Script:
    calls: list[Call]
    last_words: str
    results: list[str] = field(default_factory=list)  # what the agent said each call gave
    requests: list[Json] = field(default_factory=list)


class Protocol(BaseHTTPRequestHandler, ABC):
    """One vendor's wire format."""

    script: Script
    demands: dict[str, str] = {}  # headers

    @classmethod
    def playing(cls, script: Script) -> type["Protocol"]:
        return type(cls.__name__, (cls,), {"script": script})

    @abstractmethod
    def results(self, request: Json) -> list[str] | None:
        """The tool results so far, or None for a side request, such as one for a title."""

    @abstractmethod
    def events(self, request: Json, turn: int, reply: Call | str) -> Iterator[Json]:
        """The reply as server-sent events."""

    def next_reply(self, results: list[str] | None) -> Call | str:
        if results is None:
            return "ok"
        self.script.results = max(self.script.results, results, key=len)
        return [*self.script.calls[len(results):], self.script.last_words][0]

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if any(self.headers[name] != value for name, value in self.demands.items()):
            self.send_error(401)
            return
        self.script.requests.append(request)
        results = self.results(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.events(request, len(results or []), self.next_reply(results)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Anthropic(Protocol):
    def results(self, request: Json) -> list[str] | None:
        if not request.get("tools"):
            return None
        return [json.dumps(block.get("content"))
                for message in request["messages"] if isinstance(message["content"], list)
                for block in message["content"] if block["type"] == "tool_result"]

    def events(self, request: Json, turn: int, reply: Call | str) -> Iterator[Json]:
        if isinstance(reply, Call):
            block = {"type": "tool_use", "id": f"toolu_{turn}", "name": reply.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
            stop = "tool_use"
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": reply}
            stop = "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        yield {"type": "message_start", "message": {
            "id": f"msg_{turn}", "type": "message", "role": "assistant", "content": [],
            "model": request["model"], "stop_reason": None, "usage": usage}}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
        yield {"type": "message_stop"}


class OpenAiResponses(Protocol):
    def results(self, request: Json) -> list[str] | None:
        if not request.get("tools") or request.get("text", {}).get("format"):
            return None
        return [json.dumps(item["output"])
                for item in request["input"] if item.get("type") == "function_call_output"]

    def events(self, request: Json, turn: int, reply: Call | str) -> Iterator[Json]:
        item: Json
        if isinstance(reply, Call):
            item = {"type": "function_call", "id": f"fc_{turn}", "call_id": f"call_{turn}",
                    "name": reply.tool, "arguments": json.dumps(reply.arguments)}
        else:
            item = {"type": "message", "id": f"msg_{turn}", "role": "assistant",
                    "content": [{"type": "output_text", "text": reply}]}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        yield {"type": "response.created", "response": {"id": f"resp_{turn}"}}
        yield {"type": "response.output_item.done", "output_index": 0, "item": item}
        yield {"type": "response.completed", "response": {"id": f"resp_{turn}", "usage": usage}}


class Gemini(Protocol):
    def results(self, request: Json) -> list[str] | None:
        if not request.get("tools"):
            return None
        return [json.dumps(part["functionResponse"]["response"])
                for content in request["contents"]
                for part in content["parts"] if "functionResponse" in part]

    def events(self, request: Json, turn: int, reply: Call | str) -> Iterator[Json]:
        part: Json
        if isinstance(reply, Call):
            part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
        else:
            part = {"text": reply}
        yield {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1,
                              "totalTokenCount": 2},
        }
