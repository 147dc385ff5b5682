"""A Ray cluster of two nodes on loopback. It prints its address, and stops when its input closes."""

import sys

from aia_core.factory.cluster import LOOPBACK, confined

if __name__ == "__main__":
    with confined():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(
                    num_cpus=1,
                    num_gpus=0,
                    resources={"TPU": 0},
                    object_store_memory=2**27,
                    node_ip_address=LOOPBACK,
                    include_dashboard=False,
                )
            print(cluster.address)
            sys.stdin.read()
        finally:
            cluster.shutdown()
