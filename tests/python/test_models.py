"""The HTTP generators, against a loopback server that answers as each API documents."""

import http.server
import json
import threading
import time

import pytest

import patchvet
from projects import FIX, SHOP

KEY = "made-up-key-0123456789"
HANG, DROP = "hang", "drop"


def openai(text, reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}


def anthropic(text, reason="end_turn"):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
    usage = {"input_tokens": 900, "cache_read_input_tokens": 100, "output_tokens": 100}
    return 200, {"type": "message", "content": content, "stop_reason": reason, "usage": usage}


def error(status, kind, message="Something went wrong.", **more):
    return status, {"error": {"type": kind, "message": message, **more}}, {"Retry-After": "0"}


REPLIES = {"openai": openai, "anthropic": anthropic}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers, body, time.monotonic()))
        answer = self.server.answers.pop(0)
        if answer == HANG:
            self.rfile.read(1)
        if answer in (HANG, DROP):
            return
        status, content, *headers = answer
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {**(headers[0] if headers else {}), "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.seen = []
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


@pytest.fixture
def ask(engine, shop, server, monkeypatch):
    monkeypatch.setenv("TEST_MODEL_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def call(provider, answers, names=("first",), attempts=1, options=None, **settings):
        server.answers, server.seen = list(answers), []
        models = [
            {"name": name, "provider": provider, "key_variable": "TEST_MODEL_KEY", **settings}
            for name in names
        ]
        url = f"http://127.0.0.1:{server.server_port}"
        return engine.solve(
            shop,
            "Tidy.",
            intent="chore",
            models=models,
            base_url=url,
            attempts=attempts,
            **options or {},
        )

    return call


@pytest.mark.parametrize("provider", REPLIES)
def test_a_reply_comes_with_its_metadata(ask, shop, server, provider):
    answers = [REPLIES[provider](""), REPLIES[provider](shop.diff(FIX).decode())]
    solution = ask(provider, answers, attempts=2, input_price=3, output_price=10, temperature=0)
    assert solution.outcome == "ACCEPTED"
    reply = solution.attempts[1].reply
    assert (reply.model, reply.input_tokens, reply.output_tokens) == ("first", 1000, 100)
    # A tenth of Anthropic's prompt came from its cache, at a tenth of the price.
    assert solution.cost == pytest.approx(0.00746 if provider == "anthropic" else 0.008)
    path, headers, body, _ = server.seen[1]
    roles = [message["role"] for message in body["messages"] if message["content"].strip()]
    assert body["temperature"] == 0
    if provider == "openai":
        assert (path, headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
        assert roles == ["system", "user", "assistant", "user"]
    else:
        assert (path, headers["x-api-key"]) == ("/v1/messages", KEY)
        assert (roles, headers["anthropic-version"]) == (
            ["user", "assistant", "user"],
            "2023-06-01",
        )
        assert "GIVE UP" in body["system"]
        assert body["max_tokens"] > 0


@pytest.mark.parametrize("provider", REPLIES)
def test_faults_that_pass_are_retried(ask, server, provider):
    faults = [
        error(408, "timeout"),
        error(409, "conflict_error"),
        error(429, "rate_limit_error"),
        error(500, "api_error"),
        (502, "<html>Bad Gateway</html>", {"retry-after-ms": "1"}),
        error(503, "unavailable_error", "Loading model"),
        error(504, "timeout_error"),
        (200, "[" * 100_000, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        (529, {"error": {"type": "overloaded_error"}}, {"Retry-After": "1"}),
    ]
    assert (
        ask(provider, [*faults, REPLIES[provider]("Hi")], tries=10).attempts[0].reply.text == "Hi"
    )
    assert server.seen[-1][3] - server.seen[-2][3] >= 1
    for fault in (HANG, DROP):
        assert ask(provider, [fault, REPLIES[provider]("Hi")], timeout="1s").attempts
    assert "3 times" in ask(provider, faults, tries=3).summary


@pytest.mark.parametrize("provider", REPLIES)
def test_faults_that_last_go_to_the_next_model(ask, server, provider):
    for fault in [
        error(400, "invalid_request_error"),
        error(401, "authentication_error", f"Incorrect API key provided: {KEY}"),
        error(402, "billing_error"),
        error(403, "permission_error"),
        error(404, "not_found_error"),
        (404, {"error": "model 'first' not found"}),
        (422, {"detail": "Unprocessable"}),
        error(429, "insufficient_quota"),
        error(429, "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        (429, {}, {"Retry-After": "3600"}),
        (500, {}, {"x-should-retry": "false"}),
        (307, {}, {"Location": "/elsewhere"}),
    ]:
        solution = ask(provider, [fault])
        assert (solution.outcome, len(server.seen)) == ("INCONCLUSIVE", 1)
        assert f"HTTP {fault[0]}" in solution.summary
        assert KEY not in repr(solution)
        solution = ask(provider, [fault, REPLIES[provider]("Hi")], names=["first", "second"])
        assert solution.attempts[0].reply.model == "second"


def test_a_prompt_that_is_too_long_is_sent_shorter(ask, shop, server):
    shop.commit({"shop/tidy.py": "TIDY = 1\n\n" * 9000})
    for provider, fault in [
        ("openai", error(400, "invalid_request_error", code="context_length_exceeded")),
        ("openai", (400, {"message": "This model's maximum context length is 4096 tokens."})),
        ("openai", error(400, "exceed_context_size_error")),
        ("openai", error(429, "tokens", "Request too large for it on tokens per min (TPM).")),
        (
            "openai",
            (
                400,
                [
                    error(
                        400,
                        "",
                        "The input token count exceeds the maximum number of tokens allowed",
                    )[1]
                ],
            ),
        ),
        ("openai", (400, {"error": "prompt too long; exceeded max context length by 9 tokens"})),
        ("anthropic", error(400, "invalid_request_error", "prompt is too long: 9 tokens > 8")),
        ("anthropic", error(413, "request_too_large")),
    ]:
        status, reply = REPLIES[provider]("Hi")
        assert ask(provider, [fault, (status, reply | {"usage": {}})]).attempts
        first, second = (len(json.dumps(seen[2])) for seen in server.seen)
        assert second < first * 0.7


def test_replies_that_are_cut_off_refused_or_empty_are_not_applied(ask, shop):
    fix = shop.diff(FIX).decode()
    for provider, answer, ending in [
        ("openai", openai(fix, "length"), "TRUNCATED"),
        ("openai", openai(fix, "content_filter"), "REFUSED"),
        ("openai", openai(None, refusal="I cannot."), "REFUSED"),
        ("openai", openai(None), "COMPLETE"),
        ("anthropic", anthropic(fix, "max_tokens"), "TRUNCATED"),
        ("anthropic", anthropic(fix, "model_context_window_exceeded"), "TRUNCATED"),
        ("anthropic", anthropic(fix, "refusal"), "REFUSED"),
        ("anthropic", (200, {"content": [], "stop_reason": "end_turn"}), "COMPLETE"),
    ]:
        solution = ask(provider, [answer])
        assert (solution.verdict.failure, solution.attempts[0].reply.ending) == ("EDIT", ending)
    answers = [anthropic("No.", "refusal"), anthropic(fix)]
    solution = ask("anthropic", answers, names=["first", "second"])
    assert (solution.outcome, solution.input_tokens) == ("ACCEPTED", 2000)


def test_keys_are_needed_and_stay_out_of_the_sandbox(ask, monkeypatch):
    with pytest.raises(patchvet.InvalidArgumentError, match="model's key"):
        ask("openai", [], options={"env": ["TEST_MODEL_KEY"]})
    monkeypatch.delenv("TEST_MODEL_KEY")
    with pytest.raises(patchvet.InvalidArgumentError, match="TEST_MODEL_KEY"):
        ask("openai", [])


def stream(*events):
    text = "".join(f": alive\n\ndata: {json.dumps(event)}\r\n\r\n" for event in events)
    return 200, text, {"Content-Type": "text/event-stream"}


def streams(text):
    """The events of each API, as its makers' SDK types them. Each reads 800 tokens from a cache."""
    halves = (text[:9], text[9:])
    details = {"cached_tokens": 800}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "reasoning", "summary": []}, {"type": "message", "content": content}]
    usage = {"input_tokens": 1000, "input_tokens_details": details, "output_tokens": 100}
    counts = {"prompt_tokens": 1000, "prompt_tokens_details": details, "completion_tokens": 100}
    first = {"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 1}
    deltas = [{"type": "thinking_delta", "thinking": "Hm."}]
    deltas += [{"type": "text_delta", "text": half} for half in halves]
    return {
        "openai": [
            *(
                {"choices": [{"delta": {"content": half}, "finish_reason": None}]}
                for half in halves
            ),
            {"choices": [{"delta": {}, "finish_reason": "stop"}]},
            {"choices": [], "usage": counts},
        ],
        "openai-responses": [
            {"type": "response.created", "response": {"status": "in_progress", "error": None}},
            *({"type": "response.output_text.delta", "delta": half} for half in halves),
            {
                "type": "response.completed",
                "response": {"status": "completed", "output": output, "usage": usage},
            },
        ],
        "anthropic": [
            {"type": "message_start", "message": {"content": [], "usage": first}},
            *({"type": "content_block_delta", "delta": delta} for delta in deltas),
            {
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn"},
                "usage": {"output_tokens": 100},
            },
            {"type": "message_stop"},
        ],
    }


@pytest.mark.parametrize(
    ("provider", "effort"),
    [
        ("openai", {"reasoning_effort": "high"}),
        ("openai-responses", {"reasoning": {"effort": "high"}, "store": False}),
        (
            "anthropic",
            {"output_config": {"effort": "high"}, "cache_control": {"type": "ephemeral"}},
        ),
    ],
)
def test_a_streamed_reply_is_whole_or_is_asked_for_again(ask, shop, server, provider, effort):
    events = streams(shop.diff(FIX).decode())[provider]
    settings = {"input_price": 10, "output_price": 10, "extra_body": '{"top_k": 5}'}
    solution = ask(provider, [stream(*events)], options={"effort": "high"}, **settings)
    assert (solution.outcome, solution.input_tokens) == ("ACCEPTED", 1000)
    assert solution.cost == pytest.approx((200 + 80 + 100) * 10 / 1e6)
    body = server.seen[0][2]
    assert body | effort | {"stream": True, "top_k": 5} == body
    assert body.get("max_tokens", 32_000) >= 32_000

    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    solution = ask(
        provider, [stream(*events[:2]), stream(*events[:2], overloaded), stream(*events)]
    )
    assert solution.outcome == "ACCEPTED" and solution.input_tokens > 1000


def test_a_lost_reply_counts_against_the_budget(ask, server):
    solution = ask("openai", [HANG] * 5, timeout="1s", options={"token_budget": 100})
    assert len(server.seen) == 1 and solution.input_tokens > 100


def test_the_api_and_its_url_follow_the_model_and_the_host(ask, server):
    site = f"http://127.0.0.1:{server.server_port}"
    events = streams("Hi")
    ask("", [stream(*events["openai-responses"])], names=["gpt-5.1-codex-max"])
    assert server.seen[0][0] == "/v1/responses"
    refusal = error(404, "invalid_request_error", "This model is only supported in v1/responses.")
    assert ask("", [refusal, stream(*events["openai-responses"])]).attempts[0].reply.text == "Hi"

    azure = f"{site}/openai/deployments/ours?api-version=2025-04-01-preview"
    ask("", [openai("Hi")], base_url=azure, max_output_tokens=50)
    path, headers, body, _ = server.seen[0]
    assert path == "/openai/deployments/ours/chat/completions?api-version=2025-04-01-preview"
    assert (headers["api-key"], body["max_completion_tokens"]) == (KEY, 50)


def test_a_field_that_the_server_refuses_is_left_out(ask, server):
    faults = [
        error(400, "invalid_request_error", "`temperature` is deprecated for this model."),
        error(400, "invalid_request_error", "max_tokens: 64000 > 32000, which is the maximum"),
    ]
    assert ask("anthropic", [*faults, anthropic("Hi")], temperature=0.7).attempts
    assert ("temperature" in server.seen[2][2], server.seen[2][2]["max_tokens"]) == (False, 32000)


def test_a_prompt_that_the_server_cut_is_sent_shorter(ask, shop, server):
    shop.commit({"shop/tidy.py": "TIDY = 1\n\n" * 9000})
    cut, whole = openai("Without the task."), openai("Hi")
    cut[1]["usage"]["prompt_tokens"], whole[1]["usage"]["prompt_tokens"] = 2048, 9000
    assert ask("openai", [cut, whole]).attempts[0].reply.text == "Hi"
    assert len(json.dumps(server.seen[1][2])) < len(json.dumps(server.seen[0][2])) * 0.7


def test_a_rate_limit_without_a_time_gets_a_long_pause(ask, server):
    assert ask("openai", [(429, {}), openai("Hi")]).attempts
    assert server.seen[1][3] - server.seen[0][3] >= 2.5


def test_a_named_model_takes_its_entry_once_the_file_is_trusted(engine, shop, server):
    entry = f'[[models]]\nname = "ours"\nbase_url = "http://127.0.0.1:{server.server_port}"\n'
    shop.commit({"patchvet.toml": SHOP["patchvet.toml"] + entry})
    engine.trust(shop)
    server.answers = [openai("Hi")]
    solution = engine.solve(shop, "Tidy.", intent="chore", model="ours", attempts=1)
    assert solution.attempts[0].reply.text == "Hi"
