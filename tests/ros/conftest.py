import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy

from busser_ros.local_graph import LocalGraph


class WatchedGraph(LocalGraph):
    """A private graph whose topics a test can record."""

    def record(self, kind, topic, reliability=ReliabilityPolicy.RELIABLE):
        messages = []
        self.node.create_subscription(
            kind, topic, messages.append, QoSProfile(depth=100, reliability=reliability)
        )
        return messages

    def wait(self, condition, what="the test's condition"):
        """The limit only ends a test that hangs: no test is about the speed of the machine."""
        self.until(condition, 300, what)

    def now(self):
        return self.node.get_clock().now().nanoseconds / 1e9

    def let_pass(self, seconds):
        end = self.now() + seconds
        self.wait(lambda: self.now() >= end, "time to pass")

    def log(self, name):
        return (self.logs / f"{name}.log").read_text()


@pytest.fixture(scope="session")
def make_graph(tmp_path_factory):
    return lambda parameters, namespace="/": WatchedGraph(
        tmp_path_factory.mktemp("logs"), parameters, namespace
    )


@pytest.fixture
def graph(make_graph):
    """A domain with no node in it yet."""
    with make_graph({}) as empty:
        yield empty
