//! The test that was running when its process died, where its runner got no chance to say so.

use memchr::memmem::Finder;

use super::LineParser;
use crate::facts::Fact;
use crate::facts::crash::CrashedTest;
use crate::segment::Cursor;

pub(super) const GOOGLE_TEST: LineParser = LineParser { tool: "", anchors: &["[ RUN ]"], parse: google_test };

/// The functions through which pytest and unittest call a test.
pub(super) const PYTHON: LineParser =
    LineParser { tool: "", anchors: &["in pytest_pyfunc_call", "in _callTestMethod"], parse: python };

/// A `[ RUN      ] Mesh.Area` that no result follows.
fn google_test(line: Cursor) -> Vec<Fact> {
    let Some(name) = named_after(line.message(), " RUN ") else { return Vec::new() };
    let finder = Finder::new(name);
    for later in line.following() {
        let is_result = |mark: &&str| named_after(later.message(), mark) == Some(name);
        let is_ended = finder.find(later.message().as_bytes()).is_some()
            && [" OK ", " FAILED ", " SKIPPED "].iter().any(is_result);
        if is_ended || line.barely_reaches(later) {
            return Vec::new();
        }
    }
    vec![line.fact_at(name, CrashedTest { test: name.into(), file: None, file_line: None })]
}

/// A test's own output may stand before the mark.
fn named_after<'a>(message: &'a str, mark: &str) -> Option<&'a str> {
    let (_, rest) = message.rsplit_once(mark)?;
    rest.trim_start().strip_prefix("] ")?.split([' ', ',']).next()
}

/// In the stack that `faulthandler` prints, the test stands above its caller and its decorators.
fn python(caller: Cursor) -> Vec<Fact> {
    let mut frames = caller.preceding().map_while(|above| Some((above, frame(above.message())?)));
    let test = frames.find(|(_, (_, _, function))| function.starts_with("test"));
    // The same stack is printed for a test that is only slow.
    let is_fatal = || caller.preceding().any(|above| above.message().contains("Fatal Python error"));
    let Some((line, (file, number, function))) = test.filter(|_| is_fatal()) else { return Vec::new() };
    vec![
        line.fact_at(function, CrashedTest { test: function.into(), file: Some(file.into()), file_line: Some(number) }),
    ]
}

/// `File "/src/test_mesh.py", line 12 in test_area`. A traceback has a comma after the number.
fn frame(message: &str) -> Option<(&str, u64, &str)> {
    let (file, rest) = message.strip_prefix("File \"")?.rsplit_once("\", line ")?;
    let (number, function) = rest.split_once(" in ")?;
    Some((file, number.parse().ok()?, function))
}
