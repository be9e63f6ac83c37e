//! Headless Chromium, driven through the DevTools protocol on a pair of pipes.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<String>,
    calls: u64,
}

impl Browser {
    /// Keeps its profile and its log in `folder`.
    pub fn start(folder: &Path) -> Self {
        let mut command = Command::new("sh");
        // The protocol is on descriptors 3 and 4.
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"]);
        command.args(["--headless", "--remote-debugging-pipe", "--disable-gpu", "--no-first-run"]);
        command.args(["--disable-background-networking", "--disable-component-update"]);
        command.args([
            "--disable-sync",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]);
        // With that cache, Back would show the page as it was left, whatever its script does.
        command.arg("--disable-back-forward-cache");
        // It would otherwise drop keys and touches until it has painted the page.
        command.arg("--allow-pre-commit-input");
        // SAFETY: takes no pointer. Chromium refuses to start as root with its sandbox on.
        command.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", folder.join("profile").display()));
        command.stderr(File::create(folder.join("chromium.log")).unwrap());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, calls: 0 };

        let mut tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        tab["flatten"] = true.into();
        let attached = browser.call("Target.attachToTarget", tab);
        browser.session = attached["sessionId"].as_str().map(Into::into);
        browser.call("Page.enable", json!({}));
        browser.call("Emulation.setLocaleOverride", json!({ "locale": "en-GB" }));
        browser.call("Emulation.setTimezoneOverride", json!({ "timezoneId": "UTC" }));
        browser
    }

    fn send(&mut self, method: &str, params: Value) {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.as_str().into();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0").unwrap();
    }

    fn wait_for(&mut self, field: &str, value: Value) -> Value {
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            assert!(message["error"].is_null(), "{message}");
            if message[field] == value {
                return message;
            }
        }
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.wait_for("id", self.calls.into())["result"].take()
    }

    /// Makes a call that loads a page, and waits for the page.
    fn load(&mut self, method: &str, params: Value) {
        self.send(method, params);
        // The events of the tab's first, blank page may come late.
        while self.wait_for("method", "Page.frameNavigated".into())["params"]["frame"]["url"]
            == "about:blank"
        {}
        self.wait_for("method", "Page.loadEventFired".into());
    }

    /// A touch finds its element by what was last drawn.
    fn await_frame(&mut self) {
        self.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))",
        );
    }

    pub fn open(&mut self, page: &Path) {
        self.load("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
    }

    pub fn go_back(&mut self) {
        let history = self.call("Page.getNavigationHistory", json!({}));
        let previous = &history["entries"][history["currentIndex"].as_u64().unwrap() as usize - 1];
        self.load("Page.navigateToHistoryEntry", json!({ "entryId": previous["id"] }));
    }

    pub fn resize(&mut self, width: u32, height: u32, mobile: bool) {
        let screen =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": mobile });
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.call("Emulation.setTouchEmulationEnabled", json!({ "enabled": mobile }));
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of each displayed element that the selector matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        let script = all + ".filter(it => it.checkVisibility()).map(it => it.innerText)";
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// Touches the middle of an element.
    pub fn tap(&mut self, selector: &str) {
        self.await_frame();
        let middle = self.evaluate(&format!(
            "(it => ({{ x: it.x + it.width / 2, y: it.y + it.height / 2 }}))\
             (document.querySelector({selector:?}).getBoundingClientRect())"
        ));
        self.evaluate(
            "void (window.clicked = new Promise(done => addEventListener('click', done)))",
        );
        for (kind, points) in [("touchStart", json!([middle])), ("touchEnd", json!([]))] {
            self.call("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": points }));
        }
        self.evaluate("Promise.race([clicked, new Promise(done => setTimeout(done, 20000))])");
    }

    pub fn press(&mut self, key: &str, code: u8) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text });
            self.call("Input.dispatchKeyEvent", event);
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends when its pipe is closed, which waiting does first.
        let _ = self.process.wait();
    }
}
