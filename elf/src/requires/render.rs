//! The sheet for people: a few headings, each with its statements.

use std::collections::BTreeMap;
use std::path::Path;

use whyfail_core::input::mask_controls;
use whyfail_core::report::{markdown, wrap};
use whyfail_core::{Lang, function_name};

use super::sheet::{CpuNeeds, ExtensionBasis, ExtensionUse, Floor, Requirements, SystemFit};
use crate::paths::name_of;

/// Of files and symbols, this many are named. The JSON form has them all.
const MAX_NAMED: usize = 4;

/// A heading, and the statements under it.
type Section = (String, Vec<String>);

impl Requirements {
    /// The sheet as plain text, in lines of about `width` columns.
    pub fn to_text(&self, lang: Lang, width: usize) -> String {
        let words = Words { lang, code: |name| format!("`{name}`") };
        let item = |text: &String| wrap(text, width.saturating_sub(4).max(20)).join("\n    ");
        let section = |(heading, items): &Section| {
            let heading = wrap(heading, width.max(20)).join("\n");
            items.iter().fold(heading, |text, next| format!("{text}\n  - {}", item(next)))
        };
        words.sections(self).iter().map(section).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// The sheet for a release's notes or a manual. Names from the files stay text.
    pub fn to_markdown(&self, lang: Lang) -> String {
        let section = |(index, (heading, items)): (usize, &Section)| {
            let items: String = items.iter().map(|item| format!("\n- {item}")).collect();
            format!("{} {heading}\n{items}", if index == 0 { "##" } else { "###" }).trim_end().to_owned()
        };
        let sections = Words { lang, code: markdown::code }.sections(self);
        sections.iter().enumerate().map(section).collect::<Vec<_>>().join("\n\n") + "\n"
    }
}

struct Words {
    lang: Lang,
    code: fn(&str) -> String,
}

/// Picks the text of the language, and fills in the variables that it names.
macro_rules! say {
    ($words:expr, $en:literal, $zh:literal) => {
        $words.lang.pick(format!($en), format!($zh))
    };
}

impl Words {
    fn sections(&self, sheet: &Requirements) -> Vec<Section> {
        let mut sections = vec![self.opening(sheet)];
        // Nearly every C++ file needs some version of libgcc that all systems have.
        let is_shown = |floor: &&Floor| {
            floor.runtime != "libgcc" || sheet.systems.iter().any(|system| system.lacks.first() == Some(&floor.tag))
        };
        if sheet.files > 0 {
            sections.extend(sheet.floors.iter().filter(is_shown).map(|floor| self.floor(floor)));
            if !sheet.musl.is_empty() {
                let files = self.files(&sheet.musl);
                sections.push(("musl".into(), vec![say!(self, "linked by {files}", "{files} 链接了它")]));
            }
            sections.extend([self.cpu(sheet.cpu.as_ref()), self.libraries(sheet)]);
            sections.extend(self.cuda(sheet));
            sections.push(self.systems(&sheet.systems));
        }
        sections
    }

    fn opening(&self, sheet: &Requirements) -> Section {
        let (paths, count, arch) = (self.files(&sheet.paths), sheet.files, self.join(&sheet.architectures));
        let mut items = vec![match count {
            0 => say!(self, "It holds no native code.", "其中没有原生代码。"),
            1 => say!(
                self,
                "1 native file for {arch} was read; nothing was run.",
                "读取了 1 个原生文件（{arch}），没有运行任何程序。"
            ),
            _ => say!(
                self,
                "{count} native files for {arch} were read; nothing was run.",
                "读取了 {count} 个原生文件（{arch}），没有运行任何程序。"
            ),
        }];
        if let errors @ 1.. = sheet.errors.len() {
            items.push(say!(
                self,
                "This sheet is incomplete: {errors} more could not be read.",
                "此清单不完整：另有 {errors} 项无法读取。"
            ));
        }
        (say!(self, "Requirements of {paths}", "{paths} 的运行要求"), items)
    }

    fn floor(&self, Floor { runtime, tag, version, gcc, set_by }: &Floor) -> Section {
        let heading = match gcc {
            _ if runtime == "glibc" => say!(self, "glibc {version} or later", "glibc {version} 或更高版本"),
            Some(gcc) => {
                say!(self, "{runtime} with {tag} (GCC {gcc} or later)", "含 {tag} 的 {runtime}（GCC {gcc} 或更高版本）")
            }
            None => say!(self, "{runtime} with {tag}", "含 {tag} 的 {runtime}"),
        };
        let items = set_by.iter().map(|setter| {
            let (file, symbols) =
                (self.file(&setter.file), self.names(setter.symbols.iter().map(|it| function_name(it))));
            match setter.symbols[..] {
                [] if setter.file.ends_with(".whl") => {
                    say!(self, "the tag of {file} asks for it", "{file} 的平台标签要求该版本")
                }
                [] => say!(self, "{file} asks for it", "{file} 要求该版本"),
                _ => say!(self, "{file} uses {symbols}", "{file} 用到了 {symbols}"),
            }
        });
        (heading, self.first_items(items))
    }

    fn cpu(&self, cpu: Option<&CpuNeeds>) -> Section {
        let Some(CpuNeeds { level, extensions, uses }) = cpu else {
            return (
                say!(
                    self,
                    "CPU: not judged, since only x86-64 code is decoded",
                    "CPU：未作判断，目前只解码 x86-64 代码"
                ),
                Vec::new(),
            );
        };
        let (needed, (guarded, others)) = (self.join(extensions), split_guardable(uses));
        let heading = match level {
            _ if !needed.is_empty() => {
                say!(self, "CPU: {needed} (x86-64-v{level})", "CPU：{needed}（x86-64-v{level}）")
            }
            1 => say!(self, "CPU: no extension was found to be needed", "CPU：未发现必需的指令集扩展"),
            _ => say!(self, "CPU: x86-64-v{level}", "CPU：x86-64-v{level}"),
        };
        let mut items = self.first_items(others.into_iter().map(|found| self.extension_use(found)));
        let mut unneeded: Vec<String> = Vec::new();
        for name in guarded.iter().flat_map(|found| &found.extensions) {
            if !extensions.contains(name) && !unneeded.contains(name) {
                unneeded.push(name.clone());
            }
        }
        if !unneeded.is_empty() {
            let files: Vec<String> = guarded.iter().map(|found| found.file.clone()).collect();
            let (files, names) = (self.files(&files), self.join(&unneeded));
            items.push(say!(
                self,
                "Run-time dispatch may guard the use of {names} in {files}",
                "{files} 用到了 {names}，但可能只在运行时检测到 CPU 支持后才执行"
            ));
        }
        (heading, items)
    }

    fn extension_use(&self, found: &ExtensionUse) -> String {
        let (file, names) = (self.file(&found.file), self.join(&found.extensions));
        let (instruction, at) =
            ((self.code)(found.instruction.as_deref().unwrap_or_default()), found.address.unwrap_or(0));
        match found.basis {
            ExtensionBasis::Marked => say!(self, "{file} is marked as needing {names}", "{file} 被标记为需要 {names}"),
            ExtensionBasis::AtStart => {
                say!(
                    self,
                    "{file} runs {names} as it starts ({instruction} at {at:#x})",
                    "{file} 一启动就会执行 {names} 指令（如 {at:#x} 处的 {instruction}）"
                )
            }
            ExtensionBasis::Throughout => say!(
                self,
                "{file} is built for {names}, and never asks the CPU what it has ({instruction} at {at:#x})",
                "{file} 整体按 {names} 编译，且从不检测 CPU（如 {at:#x} 处的 {instruction}）"
            ),
            _ => say!(
                self,
                "{file} needs {names}, but is one of several builds to choose from",
                "{file} 需要 {names}，但它只是供选择的多个构建之一"
            ),
        }
    }

    fn libraries(&self, sheet: &Requirements) -> Section {
        if sheet.libraries.is_empty() {
            return (say!(self, "Outside libraries: none besides the C library", "外部库：除 C 库外没有"), Vec::new());
        }
        let items = sheet.libraries.iter().map(|library| {
            let (name, files) = (self.name(&library.name), self.files(&library.needed_by));
            let versions = self.names(library.versions.iter().cloned());
            match library.versions[..] {
                [] => say!(self, "{name}, for {files}", "{name}，供 {files} 使用"),
                _ => say!(self, "{name} with {versions}, for {files}", "{name}（须含 {versions}），供 {files} 使用"),
            }
        });
        (say!(self, "Outside libraries", "外部库"), items.collect())
    }

    fn cuda(&self, sheet: &Requirements) -> Option<Section> {
        let cuda = sheet.cuda.as_ref()?;
        let runtimes = cuda.runtimes.iter().map(|runtime| {
            let (release, files) = (&runtime.release, self.files(&runtime.linked_by));
            let driver = runtime
                .driver
                .as_ref()
                .map(|it| say!(self, ", which needs driver {it} or later", "，需要 {it} 或更高版本的驱动"));
            say!(self, "{files}: the runtime of CUDA {release}", "{files}：CUDA {release} 运行时")
                + &driver.unwrap_or_default()
        });
        let code = cuda.code.iter().map(|code| {
            let targets: Vec<String> = code.targets.iter().map(|target| self.name(target)).collect();
            let (targets, files) = (self.join(&targets), self.files(&code.files));
            say!(self, "{files}: GPU code for {targets}", "{files}：面向 {targets} 的 GPU 代码")
        });
        Some(("CUDA".into(), runtimes.chain(code).collect()))
    }

    fn systems(&self, systems: &[SystemFit]) -> Section {
        let mut groups: BTreeMap<(usize, Option<&str>), Vec<&str>> = BTreeMap::new();
        for SystemFit { name, serves, lacks } in systems {
            let order = match serves {
                Some(true) => 0,
                Some(false) => 1,
                None => 2,
            };
            groups.entry((order, lacks.first().map(String::as_str))).or_default().push(name);
        }
        let items = groups.into_iter().map(|(group, names)| {
            let names = self.by_family(&names);
            match group {
                (0, _) => say!(self, "Runs on: {names}", "可以运行：{names}"),
                (_, Some(tag)) => {
                    say!(self, "Does not run, for lack of {tag}, on: {names}", "因缺少 {tag} 无法运行：{names}")
                }
                _ => say!(
                    self,
                    "Not known, since their libstdc++ is not: {names}",
                    "不知道其 libstdc++ 的版本，无法判断：{names}"
                ),
            }
        });
        (
            say!(self, "Systems, judged by their C and C++ runtimes alone", "各系统的情况（仅依据其 C 和 C++ 运行库）"),
            items.collect(),
        )
    }

    /// `Debian 12, 13; Fedora 40`
    fn by_family(&self, names: &[&str]) -> String {
        let family = |name: &str| name.rsplit_once(' ').map(|(family, _)| family.to_owned());
        let describe = |alike: &[&str]| {
            let later = alike[1..].iter().filter_map(|name| name.rsplit(' ').next());
            self.join(&[alike[0]].into_iter().chain(later).map(str::to_owned).collect::<Vec<_>>())
        };
        let families = names.chunk_by(|one, other| family(one) == family(other));
        families.map(describe).collect::<Vec<_>>().join(self.lang.pick("; ", "；"))
    }

    fn first_items(&self, items: impl Iterator<Item = String>) -> Vec<String> {
        self.lang.first_few(items, MAX_NAMED)
    }

    fn names(&self, names: impl Iterator<Item = String>) -> String {
        self.join(&self.first_items(names.map(|name| self.name(&name))))
    }

    fn files(&self, paths: &[String]) -> String {
        self.join(&self.first_items(paths.iter().map(|path| self.file(path))))
    }

    fn file(&self, path: &str) -> String {
        let name = name_of(Path::new(path));
        self.name(if name.is_empty() { path } else { &name })
    }

    fn name(&self, name: &str) -> String {
        (self.code)(&mask_controls(name))
    }

    fn join(&self, items: &[String]) -> String {
        items.join(self.lang.list_separator())
    }
}

/// Those that dispatch may guard, and the others with the needed ones first.
fn split_guardable(uses: &[ExtensionUse]) -> (Vec<&ExtensionUse>, Vec<&ExtensionUse>) {
    let (guarded, mut others): (Vec<_>, Vec<_>) = uses.iter().partition(|it| it.basis == ExtensionBasis::Guardable);
    others.sort_by_key(|it| it.basis == ExtensionBasis::Variant);
    (guarded, others)
}
