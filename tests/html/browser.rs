//! Headless Chromium, driven through the DevTools protocol over a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

/// Chromium reads commands from descriptor 3 and answers on 4. As root it refuses its sandbox.
const START: &str = r#"
[ "$(id -u)" = 0 ] && sandbox=--no-sandbox
exec chromium $sandbox --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe \
    --user-data-dir="$0" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// The tab that commands go to, once there is one.
    tab: Option<Value>,
    _settings: TempDir,
}

impl Browser {
    /// Returns when the page has loaded, in a window this many pixels wide.
    pub fn open(page: &Path, width: u32) -> Self {
        let settings = tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", START]).arg(settings.path());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, tab: None, _settings: settings };

        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let target = json!({ "targetId": target["targetId"], "flatten": true });
        browser.tab = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        let size =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", size);
        browser.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        let is_loaded = "location.protocol == 'file:' && document.readyState == 'complete'";
        while browser.evaluate(is_loaded) != true {}
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({ "id": 1, "method": method, "params": params });
        if let Some(tab) = &self.tab {
            command["sessionId"] = tab.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{command}\0").unwrap();
        let messages = (&mut self.answers).split(0).map(|bytes| bytes.unwrap());
        let mut messages = messages.map(|bytes| serde_json::from_slice::<Value>(&bytes).unwrap());
        let mut answer = messages.find(|message| message["id"] == 1).expect("Chromium answers");
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "returnByValue": true });
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }
}

impl Drop for Browser {
    /// Waiting closes the pipe, at which Chromium exits.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
