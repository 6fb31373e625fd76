//! What a clean result rests on, and what it leaves out.

use std::collections::BTreeSet;
use std::path::PathBuf;

use whyfail_core::Lang;
use whyfail_core::input::mask_controls;
use whyfail_core::report::AllClear;

use super::instructions::unsupported_extensions;
use super::survey::Verdict;
use crate::loader::fault::Fault;
use crate::loader::process::Content;
use crate::loader::search::Via;
use crate::paths::name_of;

const MAX_LISTED: usize = 5;

/// What one or more resolutions covered, and what they left unchecked.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whether a file that is needed would not load.
    pub has_faults: bool,
    /// Whether a loaded file holds GPU code or is the CUDA runtime.
    pub has_gpu_code: bool,
    /// Whether a file needs a higher x86-64 level than the CPU offers, or an extension that it lacks.
    pub(super) exceeds_cpu: bool,
    /// Whether wheels were held to their tags.
    pub(super) is_of_tags: bool,
    pub(super) files: BTreeSet<PathBuf>,
    pub(super) optional: BTreeSet<String>,
    pub(super) assumed: BTreeSet<String>,
    pub(super) loaded_first: BTreeSet<String>,
    pub(super) left_to_host: BTreeSet<String>,
    pub(super) guardable: BTreeSet<String>,
    pub(super) closed: BTreeSet<String>,
    pub(super) unjudged_tags: BTreeSet<String>,
    pub(super) unsure_symbols: BTreeSet<String>,
}

impl Summary {
    /// Adds the totals of another resolution.
    pub fn merge(&mut self, other: Self) {
        self.has_faults |= other.has_faults;
        self.has_gpu_code |= other.has_gpu_code;
        self.exceeds_cpu |= other.exceeds_cpu;
        self.is_of_tags |= other.is_of_tags;
        self.files.extend(other.files);
        self.optional.extend(other.optional);
        self.assumed.extend(other.assumed);
        self.loaded_first.extend(other.loaded_first);
        self.left_to_host.extend(other.left_to_host);
        self.guardable.extend(other.guardable);
        self.closed.extend(other.closed);
        self.unjudged_tags.extend(other.unjudged_tags);
        self.unsure_symbols.extend(other.unsure_symbols);
    }

    pub(super) fn add(&mut self, verdicts: &[Verdict]) {
        for Verdict { outcome, counts, .. } in verdicts {
            if !counts {
                self.optional.insert(format!("`{}` ({})", name_of(&outcome.path), outcome.faults[0].obstacle()));
                continue;
            }
            self.has_faults |= !outcome.faults.is_empty();
            self.exceeds_cpu |=
                outcome.faults.iter().any(|fault| matches!(fault, Fault::Level { .. } | Fault::Instructions { .. }));
            self.left_to_host.extend(outcome.left_to_host.iter().map(|symbol| format!("`{symbol}`")));
            let Some(process) = &outcome.process else { continue };
            for object in &process.objects {
                match &object.content {
                    Content::File(binary) => {
                        self.has_gpu_code |=
                            !binary.elf.gpu_code.0.is_empty() || name_of(&object.path).starts_with("libcudart");
                        self.files.insert(object.path.clone());
                        // The system's own libraries were made for this machine.
                        let is_own = !matches!(object.via, Via::Cache | Via::Default | Via::Interpreter);
                        let mut newest: Vec<_> = unsupported_extensions(process.search.system, &binary.elf)
                            .map(|it| &it.instruction)
                            .collect();
                        newest.dedup_by_key(|instruction| instruction.level);
                        if is_own && !newest.is_empty() {
                            let names: Vec<&str> = newest.iter().map(|instruction| instruction.extension).collect();
                            self.guardable.insert(format!("`{}` ({})", name_of(&object.path), names.join(", ")));
                        }
                        if object.via == Via::Package {
                            self.loaded_first.insert(format!("`{}`", name_of(&object.path)));
                        }
                    }
                    Content::Assumed => self.assumed.extend(object.names.iter().map(|name| format!("`{name}`"))),
                    Content::Listed(_) | Content::Failed => {}
                }
            }
        }
    }

    /// What a report without findings should say. `elsewhere` names the system if it is not this machine, and
    /// `sees_gpu` tells whether an NVIDIA driver was seen there.
    pub fn all_clear(&self, elsewhere: Option<&str>, sees_gpu: bool, lang: Lang) -> AllClear {
        let place = elsewhere.map_or(lang.pick("on this machine", "本机").into(), |name| {
            lang.pick(format!("on {name}"), format!(" {name} "))
        });
        let headline = if self.has_faults {
            lang.pick(
                format!("something stops it from loading {place}, but no finding names it; `--tree` shows what"),
                format!("它在{place}上无法加载，但没有对应的诊断结论；`--tree` 可显示原因"),
            )
        } else if self.is_of_tags && elsewhere.is_none() {
            lang.pick("nothing was found that breaks its tags", "未发现与其标签不符之处").into()
        } else {
            lang.pick(
                format!("nothing was found that stops it from loading {place}"),
                format!("未发现妨碍它在{place}上加载的问题"),
            )
        };
        let count = self.files.len();
        let noun = if count == 1 { "file was" } else { "files were" };
        let mut sentences = vec![lang.pick(
            format!("{count} native {noun} read; nothing was run."),
            format!("读取了 {count} 个原生文件，没有运行任何程序。"),
        )];
        let optional =
            (&self.optional, "These would not load, and look optional", "以下文件无法加载，但看起来是可选的");
        sentences.extend(listing(optional, lang));
        sentences.extend(listing(
            (
                &self.guardable,
                "These use extensions that the CPU lacks, but run-time dispatch may guard them",
                "以下文件用到了这颗 CPU 不支持的指令集扩展，但可能只在运行时检测到支持后才执行",
            ),
            lang,
        ));
        sentences.extend(self.unchecked(sees_gpu, lang));
        sentences.extend(listing(
            (&self.left_to_host, "The program that loads it must define", "加载它的程序必须定义"),
            lang,
        ));
        AllClear::new(mask_controls(&headline), mask_controls(&sentences.join(lang.pick(" ", ""))))
    }

    /// One sentence for each kind of thing that could not be checked.
    pub fn unchecked(&self, sees_gpu: bool, lang: Lang) -> Vec<String> {
        let lists = [
            (&self.assumed, "These must come from elsewhere, and were not checked", "以下库须由别处提供，未作检查"),
            (
                &self.loaded_first,
                "These are installed off the search path, so they load only if a package opens them first",
                "以下库已安装但不在搜索路径上，只有某个包先打开它们才能加载",
            ),
            (&self.closed, "These folders could not be read, and were not checked", "以下目录无法读取，未作检查"),
            (
                &self.unjudged_tags,
                "No policy is known for these tags, so they were not checked in full",
                "以下标签没有已知的规范，未能完整检查",
            ),
            (
                &self.unsure_symbols,
                "These are not in Python's stable ABI, and may belong to another package",
                "以下符号不在 Python 的稳定 ABI 中，可能由其他包提供",
            ),
        ];
        let gpu = lang.pick(
            "No NVIDIA driver was seen, so its GPU code was not judged.",
            "未发现 NVIDIA 驱动，因此没有检查其中的 GPU 代码。",
        );
        let gpu = (self.has_gpu_code && !sees_gpu).then(|| gpu.to_owned());
        lists.into_iter().filter_map(|list| listing(list, lang)).chain(gpu).collect()
    }
}

/// The first few names after their English or Chinese heading, if there are any.
fn listing((names, en, zh): (&BTreeSet<String>, &str, &str), lang: Lang) -> Option<String> {
    let listed = lang.first_few(names.iter().cloned(), MAX_LISTED).join(lang.list_separator());
    (!names.is_empty()).then(|| mask_controls(&lang.pick(format!("{en}: {listed}."), format!("{zh}：{listed}。"))))
}
