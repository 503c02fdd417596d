"""Generate and train on SLURM: python slurm_farm.py RECIPE FOLDER [--samples N] [--workers N]

Run it on a login node. FOLDER is one that all nodes share, or an s3:// address.
"""

import argparse

from dask_jobqueue import SLURMCluster

from handfarm.api import generate, on_cluster, train
from handfarm.cli.output import progress_bars, show_notes

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("recipe")
parser.add_argument("folder")
parser.add_argument("--samples", type=int)
parser.add_argument("--workers", type=int, default=32)
parser.add_argument("--cores", type=int, default=8, help="of each SLURM job")
parser.add_argument("--walltime", default="04:00:00", help="of each job; none is replaced")
parser.add_argument("--queue", help="the partition")
parser.add_argument("--interface", help="the network that the nodes share, such as ib0")
options = parser.parse_args()
show_notes()

slurm = SLURMCluster(
    queue=options.queue,
    cores=options.cores,
    processes=options.cores,  # One thread each.
    memory=f"{2 * options.cores} GB",
    walltime=options.walltime,
    job_extra_directives=["--requeue"],  # A job that is pre-empted goes back in the queue.
    interface=options.interface,
    # Whoever can reach a Dask scheduler can run code as you, unless it asks for a certificate.
    security=True,
    shared_temp_directory=".",
    scheduler_options={"dashboard_address": "127.0.0.1:0"},
    worker_extra_args=["--dashboard-address", "127.0.0.1:0"],
)
with slurm, progress_bars() as progress, on_cluster(slurm, wait_s=12 * 3600):
    slurm.scale(options.workers)
    corpus = generate(
        options.recipe, f"{options.folder}/corpus.zarr", samples=options.samples, progress=progress
    )
    train(corpus, f"{options.folder}/trained.model", progress=progress)
print(f"{options.folder}/trained.model, from the corpus with digest {corpus.digest}")
