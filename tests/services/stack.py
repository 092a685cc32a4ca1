"""The production stack's services as child processes, on loopback and with throwaway data."""

import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.services.programs import find_or_install_programs

# By name, while `run_services` is in effect. Tests of outages stop and start these.
RUNNING_SERVICES = {}


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    stop_signal = signal.SIGKILL

    def __init__(self, programs, temp_directory):
        self.programs = programs
        self.port = find_free_port()
        self.process = None
        self.password = secrets.token_hex(16)
        self.directory = temp_directory / self.name
        self.directory.mkdir(mode=0o700)
        self.log = temp_directory / f"{self.name}.log"
        self.options = {
            "cwd": self.directory,
            "env": {"PATH": os.environ["PATH"], "HOME": str(self.directory)},
        }
        # PostgreSQL and OpenSearch refuse to run as root.
        if os.geteuid() == 0:
            account = pwd.getpwnam("nobody")
            os.chown(self.directory, account.pw_uid, account.pw_gid)
            self.options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}

    def run_program(self, program, *arguments, **options):
        command = [self.programs / "bin" / program, *arguments]
        return subprocess.run(command, capture_output=True, text=True, **self.options, **options)

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.build_command(), stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )

    def wait_until_ready(self):
        deadline = time.monotonic() + 240
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} did not start:\n{self.log.read_text()[-4000:]}")
            time.sleep(0.2)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    @contextmanager
    def simulate_outage(self):
        self.stop()
        try:
            yield
        finally:
            self.start()
            self.wait_until_ready()

    @contextmanager
    def suspend_process(self):
        """Suspend the process, so that connections are accepted but receive no response."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class PostgreSQL(Service):
    name = "postgresql"
    variable = "DATABASE_URL"
    # Its immediate shutdown, which takes its own children with it.
    stop_signal = signal.SIGQUIT

    @property
    def url(self):
        return f"postgres://linky:{self.password}@127.0.0.1:{self.port}/postgres"

    def build_command(self):
        if not (self.directory / "data").exists():
            (self.directory / "password").write_text(self.password)
            (self.directory / "password").chmod(0o644)
            access = ["--username=linky", "--pwfile=password", "--auth=scram-sha-256"]
            result = self.run_program(
                "initdb", "data", *access, "--encoding=UTF8", "--no-locale", "--no-sync"
            )
            assert result.returncode == 0, result.stderr
        bind_arguments = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.programs / "bin/postgres", "-D", "data", *bind_arguments, "-c", "fsync=off"]

    def create_database(self, name):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def is_ready(self):
        return (
            self.run_program("pg_isready", "-h", "127.0.0.1", "-p", str(self.port), "-U", "linky").returncode
            == 0
        )


class Redis(Service):
    name = "redis"
    variable = "REDIS_URL"

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def build_command(self):
        bind_arguments = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [
            self.programs / "bin/redis-server",
            *bind_arguments,
            "--save",
            "",
            "--requirepass",
            self.password,
        ]

    def is_ready(self):
        return (
            "PONG" in self.run_program("redis-cli", "-p", str(self.port), "-a", self.password, "ping").stdout
        )


class OpenSearch(Service):
    name = "opensearch"
    variable = "ELASTICSEARCH_URL"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def build_command(self):
        home = self.programs / "libexec/opensearch"
        config = self.directory / "config"
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": find_free_port(),
            "path.data": self.directory / "data",
            "path.logs": self.directory / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        # The packaged options log garbage collection into the installation, which may be read-only.
        packaged = (home / "config/jvm.options").read_text().splitlines()
        jvm = [line for line in packaged if "logs/" not in line and not line.startswith("-Xm")]
        files = {
            "opensearch.yml": "\n".join(f"{name}: {value}" for name, value in settings.items()),
            "jvm.options": "\n".join([*jvm, "-Xms768m", "-Xmx768m", "-XX:TieredStopAtLevel=1"]),
            "log4j2.properties": (home / "config/log4j2.properties").read_text(),
        }
        config.mkdir(exist_ok=True)
        for name, text in files.items():
            (config / name).write_text(text)
        if "user" in self.options:
            for path in (config, *config.iterdir()):
                shutil.chown(path, self.options["user"])
        self.options["env"] |= {
            "OPENSEARCH_JAVA_HOME": str(self.programs / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(self.directory),
        }
        return [home / "bin/opensearch"]

    def is_ready(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"{self.url}/_cluster/health?wait_for_status=yellow&timeout=1s", timeout=5):
                return True
        except OSError:
            return False


class SeaweedFS(Service):
    name = "seaweedfs"
    variable = "S3_URL"

    def __init__(self, programs, temp_directory):
        super().__init__(programs, temp_directory)
        # Its data names them, so they stay through a restart.
        self.ports = {"s3.port": self.port, "s3.port.grpc": find_free_port(), "s3.port.iceberg": 0}
        for component in ("master", "volume", "filer"):
            self.ports |= {f"{component}.port": find_free_port(), f"{component}.port.grpc": find_free_port()}

    @property
    def url(self):
        return f"http://linky:{self.password}@127.0.0.1:{self.port}/linky/tests"

    def build_command(self):
        keys = [{"accessKey": "linky", "secretKey": self.password}]
        identity = {"name": "linky", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        (self.directory / "s3.json").chmod(0o644)
        options = {
            **self.ports,
            "dir": self.directory,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.config": "s3.json",
            "s3.localSocket": self.directory / "s3.sock",
            "filer.localSocket": self.directory / "filer.sock",
            "master.telemetry": "false",
            "master.electionTimeout": "1s",
            "master.volumeSizeLimitMB": 2000,
            "volume.max": 30,
            "volume.minFreeSpace": 0,
        }
        flags = (f"-{name}={value}" for name, value in options.items())
        return [self.programs / "bin/weed", "server", "-s3", *flags]

    def is_ready(self):
        client = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            aws_access_key_id="linky",
            aws_secret_access_key=self.password,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}, proxies={}, read_timeout=5),
        )
        with suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="linky")
            return bool(client.put_object(Bucket="linky", Key="ready", Body=b"yes"))
        return False


@contextmanager
def run_services():
    with tempfile.TemporaryDirectory(prefix="linky-services-") as temp_directory, ExitStack() as cleanup:
        temp_directory = Path(temp_directory)
        temp_directory.chmod(0o711)
        programs = find_or_install_programs(temp_directory)
        cleanup.callback(RUNNING_SERVICES.clear)
        for service_class in (OpenSearch, SeaweedFS, PostgreSQL, Redis):
            RUNNING_SERVICES[service_class.name] = service = service_class(programs, temp_directory)
            cleanup.callback(service.stop)
            service.start()
        for service in RUNNING_SERVICES.values():
            service.wait_until_ready()
        yield RUNNING_SERVICES
