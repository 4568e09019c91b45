import subprocess

from envbot.source.tree import Snapshot, blob_id


def snapshot(files, fetched=None, links=None):
    """Return a commit in memory. None leaves a file out, and `fetched` collects what is read."""
    entries, blobs = {}, {}
    for mode, texts in (("100644", files), ("120000", links or {})):
        for path, text in texts.items():
            if text is not None:
                entries[path] = (mode, blob_id(text.encode()))
                blobs[blob_id(text.encode())] = text.encode()

    def blob(sha):
        if fetched is not None:
            fetched.append(blobs[sha])
        return blobs[sha]

    return Snapshot(entries, blob)


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    options = [*identity, "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *options, *arguments], cwd=root, check=True, capture_output=True)


def commit(root):
    git(root, "init", "-b", "main")
    git(root, "add", "-f", ".")
    git(root, "commit", "-m", "change")
