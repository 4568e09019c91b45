import subprocess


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
