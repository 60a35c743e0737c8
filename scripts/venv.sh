# Shared by `run` and `test`. `install_project ROOT [EXTRAS [INSTALLER]]` fills ROOT/.venv and sets $bin to its programs.

find_python() {
  local candidate
  for candidate in "${PYTHON:-python3}" python3.14 python3.13 python3.12 python3.11 python; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "MASFT Workbench needs Python 3.11 or newer. Install it, or set PYTHON to its path." >&2
  return 1
}

with_pip() { "$bin/python" -m pip install --quiet --disable-pip-version-check --constraint scripts/constraints.txt "$@"; }

install_project() {
  local root=$1 extras=${2:-} installer=${3:-with_pip} python stamp wanted
  if [ ! -x "$root/.venv/bin/pip" ] && [ ! -x "$root/.venv/Scripts/pip.exe" ]; then
    python=$(find_python)
    "$python" -m venv "$root/.venv"
  fi
  bin=$root/.venv/bin
  [ -d "$bin" ] || bin=$root/.venv/Scripts
  # Once installed, the app starts without a network until the requirements change.
  stamp=$root/.venv/installed$extras
  wanted=$(cat "$root/requirements.txt" "$root/pyproject.toml" "$root/scripts/constraints.txt" | cksum)
  if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing into $root/.venv. This takes a minute or two, the first time only." >&2
    (cd "$root" && "$installer" --editable ".$extras")
    echo "$wanted" > "$stamp"
  fi
}
