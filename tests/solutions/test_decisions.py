from tests.utils.curation import CURATION_SOLUTION, CurationDataset
from tests.utils.files import read_download


def test_a_rejected_pair_is_a_false_positive_and_is_not_downloaded(owner):
    truth = CurationDataset(owner)
    route = f"solutions/{owner.add_solution(truth.id, CURATION_SOLUTION)}/decisions/"
    truth.set_status("rejected", "5e")
    result = owner.get_json(route, threshold=0.9)
    assert (result["chosen"]["precision"], result["chosen"]["unknown"], result["linked"]) == (0.5, 0, 1)
    assert read_download(owner.get(f"{route}download/", threshold=0.9)) == b"source,target,score\n1,a,0.9\n"
    assert owner.get(route, direction="both").status_code == 400
