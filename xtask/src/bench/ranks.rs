//! A real `torch.distributed` job in which one rank never arrives. PyTorch is too large for CI.

use std::fs;

use anyhow::{Result, ensure};
use whyfail_needs::{Environment, Need, Source, named};

use super::{WHYFAIL, folder};
use crate::setup::require;
use crate::shell::command;

const TORCH: Environment = Environment { folder: "torch", packages: "pytorch-cpu" };

/// The last rank's data never comes. Each rank dumps its threads and its flight recorder while it waits.
const JOB: &str = r#"
import faulthandler, os, threading, time
import torch, torch.distributed as dist

class Shards(torch.utils.data.Dataset):
    def __len__(self): return 100
    def __getitem__(self, index):
        if index == 3 and rank == "2": time.sleep(1000)
        return torch.ones(4)

def record():
    faulthandler.dump_traceback(open(f"stacks/rank{rank}.txt", "w"))
    open(f"recorder/rank_{rank}.json", "wb").write(torch._C._distributed_c10d._dump_fr_trace_json())

rank = os.environ["RANK"]
dist.init_process_group("gloo")
threading.Timer(10, record).start()
for batch in torch.utils.data.DataLoader(Shards(), num_workers=1):
    dist.all_reduce(batch)
"#;

const LOOK: &str = r#"
mkdir -p stacks recorder
TORCH_FR_BUFFER_SIZE=100 timeout 300 torchrun --nproc-per-node 3 --master-addr 127.0.0.1 job.py > job.log 2>&1 &
until [ -s recorder/rank_2.json ] || ! kill -0 $!; do sleep 1; done
sleep 2
launcher=$(pgrep -P $!)
py-spy dump --subprocesses --pid "$launcher" > py-spy.txt
for way in stacks recorder py-spy.txt "hang $launcher"; do "$3" --lang en $way | head -n 1; done
kill $!
"#;

pub fn run() -> Result<()> {
    require(&[Need::new("torchrun", Source::Conda(TORCH)), named("py-spy")])?;
    let folder = folder("ranks")?;
    fs::write(folder.join("job.py"), JOB)?;
    let script = format!("PATH=$1/bin:${{2%/*}}:$PATH{LOOK}");
    let mut bash = command("bash -c");
    let printed = bash
        .arg(script)
        .arg("bash")
        .arg(TORCH.prefix())
        .arg(named("py-spy").command().get_program())
        .arg(WHYFAIL)
        .current_dir(&folder)
        .output()?
        .stdout;
    let titles = String::from_utf8(printed)?;
    print!("{titles}");
    fs::remove_dir_all(folder)?;
    let found =
        titles.lines().filter(|title| title.starts_with("error[hang.rank-missing]: 2 ranks wait in all-reduce"));
    ensure!(found.count() == 4, "each of the four ways should name the missing rank");
    Ok(())
}
