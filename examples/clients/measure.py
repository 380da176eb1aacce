#!/usr/bin/env python3
"""Measures hosts through an allocwatch server, and prints each one's allocation times.

It needs grpcio, protobuf and the generated stubs; docs/clients.md says how to make those.
"""

import argparse
import sys
from pathlib import Path

import grpc
from allocwatch.v1 import job_service_pb2, query_pb2
from allocwatch.v1.job_pb2 import HostChoice, Job
from allocwatch.v1.job_service_pb2_grpc import JobServiceStub
from allocwatch.v1.measurement_pb2 import STATE_DONE, Plan, SeriesPlan, State
from allocwatch.v1.query_service_pb2_grpc import QueryServiceStub


def connect(server: str, ca_file: Path, token_file: Path) -> grpc.Channel:
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials(ca_file.read_bytes()),
        grpc.access_token_call_credentials(token_file.read_text().strip()),
    )
    # gRPC would otherwise send even a tunnel's traffic to https_proxy.
    return grpc.secure_channel(server, credentials, [("grpc.enable_http_proxy", 0)])


def measure(channel: grpc.Channel, hosts: str, probe: str) -> bool:
    """Returns whether every host finished."""
    jobs = JobServiceStub(channel)
    request = job_service_pb2.StartJobRequest(
        hosts=HostChoice(names=[hosts]),
        plan=Plan(series=[SeriesPlan(series=probe, sizes_bytes=[4 << 10, 1 << 20])]),
    )
    job: Job = jobs.StartJob(request, timeout=30).job
    # The stream ends after the job's final state.
    for update in jobs.WatchJob(job_service_pb2.WatchJobRequest(job_id=job.id)):
        job = update.job
    for task in job.tasks:
        if task.state != STATE_DONE:
            print(f"{task.host}: {State.Name(task.state)}: {task.reason}", file=sys.stderr)
    if not job.done_task_count:
        return False

    question = query_pb2.ShowRunsRequest(
        selection=query_pb2.Selection(text=job.id), filter=query_pb2.Filter(phases="alloc")
    )
    for result in QueryServiceStub(channel).ShowRuns(question, timeout=30).runs:
        for curve in result.curves:
            for cell in curve.cells:
                print(result.run.host, curve.series, f"{cell.size_bytes} B {cell.median_ns:.0f} ns")
    return job.state == STATE_DONE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", help="a list such as 'gpu[01-04]'")
    parser.add_argument("--server", default="localhost:7443")
    parser.add_argument("--ca", type=Path, required=True, help="ca.pem, from the server's folder")
    parser.add_argument("--token-file", type=Path, required=True, help="an operator's token")
    parser.add_argument("--probe", default="device")
    options = parser.parse_args()
    try:
        with connect(options.server, options.ca, options.token_file) as channel:
            return 0 if measure(channel, options.hosts, options.probe) else 1
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    sys.exit(main())
