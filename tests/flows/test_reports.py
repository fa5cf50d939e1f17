"""One `certeza serve`, with a password, as an analyst meets it in a browser."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from selenium.webdriver.common.by import By

from certeza import load
from tests.browser import Visit, chromium
from tests.firefox import firefox
from tests.flows.conftest import Server
from tests.operations.tiny import Command, whole_runs, write_survey

NAME, PASSWORD = "ana", "s3cret"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("office")


@pytest.fixture(scope="module")
def office(folder, new_home):
    """One survey has run, and another has waited for its file until its time limit."""
    configs = [
        write_survey(folder, "tiny", '[operations]\nsettle_seconds = 0\n[report]\ntitle = "Work"'),
        write_survey(folder, "stuck", "[operations]\nsettle_seconds = 3000\ntimeout_seconds = 0.1"),
    ]
    home = new_home()
    secrets = ["PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"]
    env = {"PREFECT_HOME": home} | dict.fromkeys(secrets, f"{NAME}:{PASSWORD}")
    with Command("serve", *configs, "--cron", "0 6 1 1 *", cwd=folder, env=env) as serving:
        serving.says("Ctrl-C stops")
        server = Server(re.search(r"UI: (\S+)", serving.output)[1] + "/api", home, (NAME, PASSWORD))
        server.origin = server.url.removesuffix("/api")
        server.start("tiny")
        server.start("stuck")
        assert server.ended("Refresh tiny")["state_name"] == "Completed", serving.output
        yield server


def test_the_reports_need_the_password_of_the_ui(office):
    for path in ["/reports/", "/reports/tiny/latest/", "/reports/tiny/latest/public/figures.csv"]:
        refused = httpx.get(office.origin + path)
        assert refused.status_code == 401 and "Basic" in refused.headers["WWW-Authenticate"]
        assert httpx.get(office.origin + path, auth=(NAME, "wrong")).status_code == 401
        assert httpx.get(office.origin + path, auth=office.auth, timeout=120).status_code == 200
    assert httpx.post(f"{office.url}/flow_runs/filter").status_code == 401


def test_from_the_ui_to_a_regions_report_in_chromium(office, folder):
    deployment = office.deployment("tiny")
    assert set(deployment["parameter_openapi_schema"]["properties"]) == {"regions", "force"}
    credentials = {"username": NAME, "password": PASSWORD}
    with chromium() as browser:
        page = browser.new_context(http_credentials=credentials).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{office.origin}/v2/deployments/deployment/{deployment['id']}")
        page.locator("input[type=password]").fill(f"{NAME}:{PASSWORD}")
        page.keyboard.press("Enter")
        page.get_by_role("tab", name="Description").click()
        page.get_by_role("link", name="Bulletins and reports").click()

        page.get_by_label("Rerun a region").select_option(label="Río Sur")
        assert "1 Jan" in page.inner_text("section")
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 900})
            assert Visit(page).overflow() == 0 and Visit(page).violations() == []
        page.get_by_role("button", name="Continue in Prefect").click()
        # The fields load after the button, and move it.
        page.get_by_text("Empty means all.").wait_for()
        with page.expect_response("**/create_flow_run") as submitted:
            page.get_by_role("button", name="Submit").click()
        assert submitted.value.status == 201
        rerun = office.ended("Rerun Río Sur in tiny")

        page.goto(f"{office.origin}/v2/runs/flow-run/{rerun['id']}?tab=Artifacts")
        page.get_by_text("Headline figures").first.click()
        page.get_by_role("link", name="Technical report").click()
        whole, region = map(load, whole_runs(folder / "reports" / "tiny"))
        page.wait_for_url(f"**/reports/tiny/{region.path.name}/index.html")
        assert "Río Sur" in page.inner_text("body")

    assert (folder / "reports" / "tiny" / "latest").resolve() == whole.path
    expected = whole.estimates.filter(pl.col("code") == "2")
    assert_frame_equal(region.estimates, expected, check_exact=True)
    assert office.log(rerun)[:2] == ["Read and validate the survey", "Compute direct estimates"]


def test_runs_submitted_together_are_each_created_once(office):
    address = f"{office.url}/deployments/{office.deployment('tiny')['id']}/create_flow_run"
    later = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"}}
    names = [f"together {number:02}" for number in range(30)]

    # One attempt, as Prefect's UI makes.
    def submit(name):
        return client.post(address, json={"name": name, "state": later}).status_code

    with httpx.Client(auth=office.auth, timeout=120) as client, ThreadPoolExecutor(3) as analysts:
        assert set(analysts.map(submit, names)) == {201}
    assert sorted(run["name"] for run in office.runs(name={"any_": names})) == names


def test_from_the_ui_to_a_bulletin_in_firefox(office):
    with firefox() as browser:
        # Selenium cannot type in the browser's own dialog, so the password is given once here.
        browser.get(office.origin.replace("//", f"//{NAME}:{PASSWORD}@") + "/reports/")
        browser.get(f"{office.origin}/v2/deployments/deployment/{office.deployment('tiny')['id']}")
        browser.find_element(By.CSS_SELECTOR, "[type=password]").send_keys(f"{NAME}:{PASSWORD}")
        browser.find_element(By.XPATH, "//button[.='Login']").click()
        browser.find_element(By.XPATH, "//*[@role='tab'][.='Description']").click()
        browser.find_element(By.LINK_TEXT, "Bulletins and reports").click()
        browser.find_element(By.LINK_TEXT, "Bulletin").click()
        assert browser.find_element(By.XPATH, "//h1[contains(., 'Work')]").is_displayed()
        assert browser.current_url.endswith("/public/index.html")


def test_a_run_that_hangs_times_out_and_the_page_says_so(office):
    run = office.ended("Refresh stuck")
    assert run["state_name"] == "TimedOut"
    page = httpx.get(f"{office.origin}/reports/", auth=office.auth, timeout=120).text
    assert page.count("The last attempt failed") == 1 and "operations.timeout_seconds" in page
