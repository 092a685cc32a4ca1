from playwright.sync_api import expect

from tests.browser.actions import upload_dataset
from tests.utils.files import build_zip


def test_an_upload_is_corrected_on_its_preview_and_gains_a_part(page, owner, log_in):
    ring = "0 1\n1 2\n2 0\n0 2\n1 1\n"
    identities = "id,nick,name\n0,<b>ann</b>,Ann\n1,bob,Bob\n2,cyd,Cyd\n"
    log_in(owner)
    page.goto("/")
    upload_dataset(
        page,
        "pets",
        build_zip({"cats.edges": ring, "dogs.edges": ring, "dogs.nodes": identities, "pairs": "0 1\n1 2\n"}),
    )
    expect(page.get_by_role("alert")).to_contain_text("could belong to 'cats' or to 'dogs'")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    page.get_by_label("Source", exact=True).fill("dogs")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_text("2 true pairs")).to_be_visible()
    page.get_by_label("Role of nick in dogs.nodes").select_option("name")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#report")).to_contain_text("self-loops left out: 1 (line 5), such as '1', '1'")
    assert owner.workspace.datasets.get().get_identity("source", "0").name == "<b>ann</b>"

    page.get_by_text("Add edges, posts").click()
    posts = {"name": "more.csv", "mimeType": "text/csv", "buffer": b"author,text\n0,Hi\n9,Lost\n"}
    page.set_input_files("#add-parts [name=file]", posts)
    page.get_by_label("It holds").select_option("target/posts")
    page.get_by_role("button", name="Add").click()
    expect(page.locator("#report")).to_contain_text("more.csv: rows with an unknown id left out: 1 (line 3)")


def test_the_columns_and_networks_of_rejected_tables_are_selected_on_the_page(page, owner, log_in):
    def refresh_preview(expected_text):
        page.get_by_role("button", name="Read again").click()
        expect(page.locator("#preview")).to_contain_text(expected_text)
        expect(page.locator("#preview")).not_to_contain_text("--")

    files = {
        "a-edges.csv": "taker,giver\n2,1\n3,1\n",
        "b-users.csv": "id,name,^a.*$\nx,Zoë,1\ny,Bob,2\nz,Cyd,3\n".encode("cp1252"),
        "truth.csv": "source,target,batch\n1,x,0\n2,y,0\n3,z,1\n",
    }
    log_in(owner)
    page.goto("/")
    upload_dataset(page, "gifts", build_zip(files))
    expect(page.get_by_role("alert")).to_contain_text("no column 'from' among 'taker', 'giver'")
    page.get_by_label("Role of giver in a-edges.csv").select_option("from")
    page.get_by_label("Role of taker in a-edges.csv").select_option("to")
    file_controls = page.get_by_role("group", name="a-edges.csv", exact=True)
    file_controls.get_by_label("Role").select_option("edges")
    file_controls.get_by_label("Network or split").fill("Gifts")
    refresh_preview("this is not UTF-8 text")
    expect(page.get_by_label("Role of giver in a-edges.csv")).to_have_value("from")
    page.get_by_text("Ids, dates and encoding").click()
    page.get_by_label("Encoding").select_option("cp1252")
    refresh_preview("'batch' could mark which pairs are matches")
    page.get_by_label("This file has no label column.").check()
    refresh_preview("3 true pairs")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#report")).to_contain_text("columns not read: 'batch'")
    dataset = owner.workspace.datasets.get()
    assert (dataset.networks["source"]["name"], dataset.get_identity("target", "x").name) == ("Gifts", "Zoë")
