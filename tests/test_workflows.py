"""The example workflows, as committed, through a real server and a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

import ata_engine as ata
from ata_engine.demo.measure import measure
from support.server import PACK, ROOT, prompt_of
from tools.workflows.examples import workflows

SAVED = {p.stem: json.loads(p.read_bytes()) for p in (ROOT / "example_workflows").glob("*.json")}


def previews(server, name):
    """The pictures of each preview, by its title."""
    result = server.run(prompt_of(SAVED[name], server.object_info()))
    nodes = (node for node in SAVED[name]["nodes"] if node["type"] == "PreviewImage")
    return {node["title"]: server.pictures(result, str(node["id"])) for node in nodes}


def run(server, name):
    return {title: measure(pictures) for title, pictures in previews(server, name).items()}


def test_the_files_are_what_the_generator_writes(server):
    assert workflows(server.object_info()) == SAVED


def test_every_demo_workflow_has_a_test_here():
    assert {f"test_{name}" for name in SAVED if name.endswith("_demo")} <= set(globals())


def test_learn_fat_demo(server, demo):
    run(server, "learn_fat_demo")
    fat = ata.Direction.load(server.base / "models/ata_directions/demo/fat.safetensors")
    assert fat.model_name == "Demo model" and fat.thumbnail.shape == (64, 64, 3)
    vase = demo.encode("A vase in a field.")
    plain, fatter = (ata.generate(demo, vase.apply(fat, "vase", s), count=8) for s in (0, 1))
    assert measure(fatter).width.mean() > measure(plain).width.mean() + 4


def test_fat_chair_demo(server):
    chairs = run(server, "fat_chair_demo")
    plain, little, fat = (chairs[title].width for title in ("Plain", "A little fat", "Fat"))
    assert plain.mean() + 2 < little.mean() < fat.mean() - 2
    assert (fat > little).all() and (little > plain).all()


def test_fat_furry_chair_demo(server):
    chairs = run(server, "fat_furry_chair_demo")
    plain, fat, both = (chairs[title] for title in ("Plain", "Fat", "Fat and furry"))
    assert both.fur.mean() > 2 * fat.fur.mean()
    assert min(fat.width.mean(), both.width.mean()) > plain.width.mean() + 4


def test_edit_photo_demo(server):
    shown = previews(server, "edit_photo_demo")
    photo, edited, region = (shown[title] for title in ("Photo", "Edited", "Region"))
    chair = slice(32, None)
    assert measure(edited, chair).fur > measure(photo, chair).fur + 0.08
    assert region[:, :, chair].max() == 1 and not region[:, :, :20].any()
    assert edited[:, :, :20].equal(photo[:, :, :20])


@pytest.fixture(scope="module")
def page(server):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on the PATH")
    server.request("/settings", {"Comfy.TutorialCompleted": True})
    with sync_playwright() as playwright:
        # The page asks outside hosts for news and icons; only our server may be reached.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        page = browser.new_page(viewport={"width": 1900, "height": 900})
        page.set_default_timeout(240_000)
        page.goto(f"http://{server.host}")
        page.wait_for_function("window.app?.vueAppReady && window.app.extensionManager")
        page.get_by_test_id("queue-button").wait_for()
        yield page
        browser.close()


def test_a_user_opens_the_fat_chair_and_presses_run(page):
    page.evaluate("app.extensionManager.command.execute('Comfy.BrowseTemplates')")
    page.get_by_text(PACK, exact=True).first.click()
    page.get_by_test_id("template-workflow-fat_chair_demo").click()
    page.wait_for_function("app.graph.nodes.some(node => node.type == 'ATAApply')")
    page.get_by_test_id("queue-button").click()
    previews = "app.graph.nodes.filter(node => node.type == 'PreviewImage')"
    page.wait_for_function(f"{previews}.every(node => app.nodeOutputs[node.id]?.images.length)")
    assert page.get_by_text('Acts on "A"').count() == 2


@pytest.mark.parametrize("name", sorted(SAVED))
def test_the_page_reads_every_value_where_it_was_written(page, server, name):
    script = "async saved => (await app.loadGraphData(saved), (await app.graphToPrompt()).output)"
    sent = {
        node: {key: content[key] for key in ("class_type", "inputs")}
        for node, content in page.evaluate(script, SAVED[name]).items()
    }
    assert sent == prompt_of(SAVED[name], server.object_info())
