"""Carbon and billing, from the files that a user writes to the report."""

import json
import re
import time
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


def report(box, arguments, **options):
    return json.loads(box.out(f"stoker report --json {arguments}", **options))["jobs"][0]


def kwh(job):
    assert job["energy"]["total"]["joules"] > 0
    return job["energy"]["total"]["joules"] / 3.6e6


@pytest.fixture
def recorded(box):
    box.sh("stoker record --output run -- sh -c 'seq 300000 | sort | cksum'")
    return box


def test_the_time_zone_stands_in_until_the_settings_name_a_country(recorded):
    guessed = report(recorded, "run", env={"TZ": "NZ"})["carbon"]
    assert (guessed["grams_per_kwh"], guessed["source"]) == (120.11, "New Zealand, by time zone (Ember 2022-24)")
    assert report(recorded, "run", env={"TZ": "UTC"})["carbon"]["source"].startswith("world average")

    [settings] = re.findall(r"^```ini\n(.*?)^```$", (DOCS / "energy.md").read_text(), re.M | re.S)
    recorded.write("home/stoker.conf", settings)
    job = report(recorded, "run", env={"TZ": "NZ"})
    assert job["carbon"]["grams"] == pytest.approx(kwh(job) * 1.2 * 72.25, rel=0.01)


def test_an_hourly_file_in_local_time(recorded):
    def row(hours_from_now):
        in_tokyo = time.gmtime(time.time() + (9 + hours_from_now) * 3600)
        return time.strftime("%d.%m.%Y %H:00", in_tokyo) + (";250,5" if abs(hours_from_now) <= 2 else ";900")

    recorded.write("grid.csv", "\r\n".join(["Local time;gCO2/kWh", *map(row, range(-12, 13))]))
    carbon = report(recorded, "--intensity grid.csv run", env={"TZ": "JST-9"})["carbon"]
    assert (carbon["grams_per_kwh"], carbon["source"]) == (pytest.approx(250.5), "hourly, from grid.csv")


def test_billing_outlives_the_engine_and_a_change_of_weights(box):
    cluster = "NodeName=n CPUs=8 RealMemory=65536 Gres=gpu:h100:2\nPartitionName=p Nodes=n Default=YES "
    box.configure(cluster + "TRESBillingWeights=CPU=1,Mem=0.25G,GRES/gpu=10,GRES/gpu:h100=20")
    box.finish(box.submit("-c4 --mem=16G --gpus=1 --wrap true"))
    box.configure(cluster)
    box.kill_engine()
    assert re.findall(r"billing=(\d+)", box.out("sacct -XPn -j1 -o reqtres,alloctres")) == ["18", "38"]
