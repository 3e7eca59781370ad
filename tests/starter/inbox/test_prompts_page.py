from jalon.starter.testing import ScriptedModel, play
from tests.starter.inbox.test_pages import words


async def test_a_runs_page_leads_to_its_prompts_which_stay_text(rehearse, mount):
    jalon = await rehearse(model=ScriptedModel(ScriptedModel.calling(("echo", {"value": 1})), "<script>reply</script>"))
    run = await jalon.start("Greet Zelda", planning="never")
    await play(run)
    site = await mount(jalon)
    ann, nobody = await site.client(), await site.client("")
    assert f'href="/inbox/prompts/{run.id}"' in (await ann.get(f"/runs/{run.id}")).text
    page = await ann.get(f"/prompts/{run.id}")
    assert all(part in words(page) for part in ("Greet Zelda", "All of request 1", "Reply <script>reply</script>"))
    assert "<script>reply" not in page.text
    assert ((await ann.get("/prompts/absent")).status_code, (await nobody.get(f"/prompts/{run.id}")).status_code) == (
        404,
        401,
    )
