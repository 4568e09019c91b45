from envbot.standins.server import Fault, Response
from tests.runs.world import envbot, failure, is_post, once


def test_doctor_passes_and_leaves_nothing(any_world):
    output = any_world.cli("doctor")
    assert (output.status, any_world.cloud.environments) == (0, {})
    assert f"{any_world.cloud.name}: remove a metadata key, read back: ok" in output.out


def test_doctor_finds_a_provider_that_does_not_clear_scripts(world):
    def intercept(request):
        config = (request.body or {}).get("config")
        if config and "setup_script" not in config:
            return Response(200, world.cloud.active()[0])
        return None

    world.cloud.intercept = intercept
    output = world.cli("doctor")
    assert (output.status, world.cloud.environments) == (1, {})
    assert "empty the script, read back: ok" in output.out
    assert "remove the script, read back: failed" in output.out


def test_doctor_cleans_up_after_a_create_whose_reply_was_lost(world):
    world.cloud.intercept = once(is_post, Fault.LOSE_REPLY)
    assert (world.cli("doctor").status, world.cloud.environments) == (0, {})


def test_a_failed_clean_up_gives_a_command_that_removes_only_that(world):
    world.cloud.intercept = lambda request: failure(403) if request.method == "DELETE" else None
    output = world.cli("doctor")
    (left,) = world.cloud.active()
    assert output.status == 1
    assert f"{left['id']} {left['name']}" in output.out
    world.cloud.intercept = None
    world.cloud.add("production")
    assert world.cli("doctor", "--remove", "production").status == 1
    argv = output.out.partition("Remove it with: envbot ")[2].split()
    assert (envbot(*argv, env=world.cloud.variables).status, list(world.live())) == (
        0,
        ["production"],
    )


def test_doctor_reads_dotenv_and_prints_nothing_from_it(world):
    (world.folder / ".env").write_text(
        f'export QODER_PAT="{world.cloud.token}"\r\nOTHER=private-value\r\n'
    )
    echo = Response(400, {"error": {"message": f"{world.cloud.token} private-value"}})
    assert world.cli("doctor", QODER_PAT="").status == 0
    world.cloud.intercept = once(is_post, echo)
    output = world.cli("doctor", QODER_PAT="")
    assert output.status == 1
    assert world.cloud.token not in output.out
    assert "private-value" not in output.out
