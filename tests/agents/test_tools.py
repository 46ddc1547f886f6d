"""Ordinary work with the package managers that Debian does not have."""

import zipfile

from harness.workloads import add_node_packages, check_ordinary
from table import PLAYWRIGHT, PNPM, TOOLS


def test_pnpm(box):
    add_node_packages(box)
    pnpm = f"{TOOLS}/pnpm-{PNPM}/node_modules/.bin/pnpm --store-dir .pnpm-store"
    check_ordinary(box, f"{pnpm} add ./dep1.tgz; {pnpm} add ./dep2.tgz; {pnpm} install --force",
                   "--ro", TOOLS, "--offline")


def test_uv(box):
    for version in "1", "2":
        info = f"dep-{version}.dist-info"
        with zipfile.ZipFile(box.project / f"dep-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"dep/only{version}.py", "")
            wheel.writestr(f"{info}/METADATA",
                           f"Metadata-Version: 2.1\nName: dep\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", f"dep/only{version}.py,,\n{info}/METADATA,,\n"
                                             f"{info}/WHEEL,,\n{info}/RECORD,,\n")
    box.commit()
    uv = f"{TOOLS}/uv/bin/uv --offline"
    check_ordinary(box, f"{uv} venv --clear; {uv} pip install dep-1-*; {uv} pip install dep-2-*",
                   "--ro", TOOLS)


def test_pnpm_works_on_both_sides_in_turn(box):
    add_node_packages(box)
    box.env["PATH"] = f"{TOOLS}/pnpm-{PNPM}/node_modules/.bin:{TOOLS}/node/bin:{box.env['PATH']}"
    box.write(box.home / ".npmrc", "update-notifier=false\n")
    box.run("pnpm add ./dep1.tgz", "--offline").ok()
    box.host("pnpm add ./dep2.tgz").ok()
    box.run("pnpm add ./dep1.tgz", "--offline").ok()
    box.host("rm -r node_modules; pnpm config set store-dir ~/elsewhere").ok()
    box.run("pnpm install", "--offline").ok()
    box.host("pnpm add ./dep2.tgz").ok()
    assert not (box.project / ".pnpm-store").exists()


def test_playwright_drives_chromium(box):
    box.write("drive.js", f"""
        const {{ chromium }} =
            require("{TOOLS}/playwright-{PLAYWRIGHT}/node_modules/playwright-core");
        chromium.launch({{ executablePath: "/usr/bin/chromium" }}).then(async browser => {{
            const page = await browser.newPage();
            await page.setContent("<p>hello</p>");
            await page.screenshot({{ path: "page.png" }});
            console.log(await page.textContent("p"));
            await browser.close();
        }});""")
    result = box.run([TOOLS / "node/bin/node", "drive.js"], "--ro", TOOLS, "--offline")
    assert result.ok().out == "hello\n" and (box.project / "page.png").stat().st_size
