//! Answers the plugin.

pub fn serve() -> anyhow::Result<()> {
    anyhow::bail!("the engine is not part of this build")
}
