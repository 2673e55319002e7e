"""Chromium and Firefox behind one face, as a reader with a mouse or a phone uses them."""

import os
import shutil

import pytest

DESKTOP, PHONE = (1280, 900), (390, 844)
#: A value that a page, plotly or a spreadsheet might take for more than text.
MARKUP = "=</script><img src=x.png><a href='x'>$é$</a>"
#: The pages are local files, so neither browser has any business on the network.
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.w3c_touch_events.enabled": 1,
}
#: Waits for two frames: the page hears of a change before the first, and has drawn by the second.
SETTLE = "requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]()))"


def absent(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def program(*names):
    """Selenium would download a program that it is not given the path of."""
    return next(filter(None, map(shutil.which, names)), None) or absent(names[0])


class Browser:
    def __init__(self):
        try:
            from selenium import webdriver
        except ImportError:
            absent("Selenium")
        self.driver = self._start(webdriver)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        self.driver.execute_async_script(SETTLE)

    def all(self, selector):
        """The elements that are shown."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.run(f"return {found}.filter((each) => each.checkVisibility())", selector)

    def texts(self, selector):
        script = "return arguments[0].map((each) => each.innerText ?? each.textContent)"
        return [" ".join(text.split()) for text in self.run(script, self.all(selector))]

    def centre(self, element):
        """Where the element is on the screen, once it is scrolled into view."""
        script = """arguments[0].scrollIntoView({ block: "center" });
            const box = arguments[0].getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round)"""
        return self.run(script, element)

    def point(self, kind, path, *, presses):
        """Move a ``mouse`` or a finger (``touch``) along these places."""
        from selenium.webdriver.common.actions.action_builder import ActionBuilder
        from selenium.webdriver.common.actions.pointer_input import PointerInput

        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(*path[0])
        if presses:
            actions.pointer_action.pointer_down()
        for place in path[1:]:
            actions.pointer_action.move_to_location(*place)
        if presses:
            actions.pointer_action.pointer_up()
        actions.perform()
        self.settle()

    def swipe(self, path):
        self.point("touch", path, presses=True)

    def wait_for(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 20, poll_frequency=0.02).until(lambda _: condition())


class Chromium(Browser):
    def _start(self, webdriver):
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium", "chromium-browser", "google-chrome")
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * is_root:
            options.add_argument(flag)
        return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))

    def resize(self, size):
        (width, height), is_phone = size, size == PHONE
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": is_phone})

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


class Firefox(Browser):
    def _start(self, webdriver):
        options = webdriver.FirefoxOptions()
        options.binary_location = program("firefox-esr", "firefox")
        options.add_argument("--headless")
        options.enable_bidi = True
        for name, value in FIREFOX_PREFERENCES.items():
            options.set_preference(name, value)
        # The colour scheme and the touch screen are reached only from the browser's own context.
        flags = ["--allow-system-access"]
        service = webdriver.FirefoxService(program("geckodriver"), service_args=flags)
        return webdriver.Firefox(options, service)

    def resize(self, size):
        window, viewport = self.driver.current_window_handle, {"width": size[0], "height": size[1]}
        self.driver.browsing_context.set_viewport(context=window, viewport=viewport)

    def prefer(self, scheme):
        name, value = "layout.css.prefers-color-scheme.content-override", int(scheme == "light")
        with self.driver.context(self.driver.CONTEXT_CHROME):
            self.run("Services.prefs.setIntPref(...arguments)", name, value)

    def swipe(self, path):
        """Firefox does not scroll for a driver's touches, so these come as a screen sends them."""
        left, top = self.run("return [mozInnerScreenX, mozInnerScreenY]")
        script = """const [state, x, y] = arguments;
            windowUtils.sendNativeTouchPoint(0, windowUtils[state], x, y, 1, 90, null)"""
        touches = [("TOUCH_CONTACT", place) for place in path] + [("TOUCH_REMOVE", path[-1])]
        with self.driver.context(self.driver.CONTEXT_CHROME):
            for state, (x, y) in touches:
                self.run(script, state, left + x, top + y)
