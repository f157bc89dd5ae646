"""Signals, exit and fork while a run is under way."""

import onnx
import pytest

# It ends only if `go` is false.
ENDLESS = """g (bool go, float x) => (float y) {
  y = Loop ("", go, x) <body = b (int64 i, bool c, float v) => (bool d, float w) {
    d = Identity (c)
    w = Neg (v)
  }>
}"""

START = """
    import atexit, os, queue, signal, sys, threading, time, warnings
    import tenon

    session = tenon.InferenceSession("endless.onnx")
    ENDLESS, SHORT = {"go": True, "x": 1}, {"go": False, "x": 1}

    def repeat_in_daemons(function):
        def repeat():
            while True:
                function()

        for _ in range(2):
            threading.Thread(target=repeat, daemon=True).start()
        time.sleep(0.1)

    def slow_session(seconds):
        @tenon.transformer("Neg")
        def slow(node, rewriter):
            end = time.time() + seconds
            while time.time() < end:
                pass
            return tenon.decline("it only takes time")

        tenon.InferenceSession("endless.onnx", tenon.SessionOptions(transformers=[slow]))
"""


@pytest.fixture(autouse=True)
def endless(parse, tmp_path):
    onnx.save(parse(ENDLESS), tmp_path / "endless.onnx")


def test_ctrl_c_and_other_handlers_that_raise_end_a_run(run_script):
    script = """
        def ring(*_):
            rings.append(session.run(None, SHORT))
            if len(rings) == 2:
                raise TimeoutError
            signal.setitimer(signal.ITIMER_REAL, 0.1)

        rings = []
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, ring)
        for number in (signal.SIGINT, signal.SIGALRM):
            threading.Timer(0.2, os.kill, [os.getpid(), number]).start()
            try:
                session.run(None, ENDLESS)
            except BaseException as error:
                print(type(error).__name__, len(rings), session.run(None, SHORT)[0])
    """
    assert run_script(START, script) == "KeyboardInterrupt 0 1.0\nTimeoutError 2 1.0\n"


@pytest.mark.parametrize(
    "work",
    [
        "repeat_in_daemons(lambda: session.run(None, ENDLESS))",
        "repeat_in_daemons(lambda: session.run(None, SHORT))",
        "repeat_in_daemons(lambda: tenon.InferenceSession('endless.onnx'))",
        "repeat_in_daemons(lambda: slow_session(0.01))",
        "repeat_in_daemons(lambda: slow_session(100))",
        "[session.run_async(None, ENDLESS, print, None) for _ in range(8)], time.sleep(0.1)",
    ],
)
def test_exits_quietly_while_other_threads_are_inside(run_script, work):
    assert run_script(START, work, "print('done'), sys.exit(7)", status=7) == "done\n"


def test_an_exit_handler_can_wait_for_a_run_on_another_thread(run_script):
    before = """
        import atexit

        @atexit.register
        def finish():
            wanted.set()
            worker.join()
            print(session.run(None, SHORT)[0])
    """
    after = """
        wanted = threading.Event()
        work = lambda: (wanted.wait(), print(session.run(None, SHORT)[0]))
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
    """
    assert run_script(before, START, after) == "1.0\n1.0\n"


def test_a_forked_child_has_threads_and_locks_of_its_own(run_script):
    script = """
        warnings.simplefilter("ignore", DeprecationWarning)
        options = tenon.RunOptions()
        options.profile = tenon.Profile()
        for _ in range(8):
            session.run_async(None, ENDLESS, lambda *_: None, None, options)
        while not options.profile._lock.locked():
            time.sleep(0.001)
        if os.fork() == 0:
            answers = queue.Queue()
            session.run_async(None, SHORT, lambda *answer: answers.put(answer), None, options)
            print(answers.get(timeout=60)[0][0])
            sys.exit(0)
        options.terminate = True
        print(os.wait()[1])
    """
    assert run_script(START, script) == "1.0\n0\n"
