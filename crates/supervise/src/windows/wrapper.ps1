# PowerShell's -File exits 0 after a program has failed, so a script is started by this.
# It goes on the command line: it has no double quotes, and its comments are left out.
# launch.rs fills in each @NAME@.
# The supervisor drops this first line of output. With no output at all, it knows that PowerShell never got here.
'@STARTED@';
if ($env:ROS_NOTIFY_STRICT -and $PSVersionTable.PSVersion -ge [version]'7.2') {
  $ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true
} elseif ($env:ROS_NOTIFY_STRICT) {
  # Before 7.2, that preference also throws at any line that `program 2>&1` writes to stderr, even a warning.
  # So each cmdlet is told to stop instead, unless the script has set a preference of its own.
  $global:rosNotifyPreference = $ExecutionContext.SessionState.PSVariable.Get('ErrorActionPreference');
  $global:PSDefaultParameterValues['*:ErrorAction'] = {
    $seen = $ExecutionContext.SessionState.PSVariable.Get('ErrorActionPreference');
    if ([object]::ReferenceEquals($seen, $global:rosNotifyPreference) -and $seen.Value -eq 'Continue') { 'Stop' }
  }
};
$global:LASTEXITCODE = 0; $hasEnded = $false; $fault = $null;
# A break or continue that is in no loop of the script ends all its callers too, with exit code 0. This loop stops it.
try { do { & $env:ROS_NOTIFY_SCRIPT @ARGUMENTS@; $hasEnded = $true } while ($false) } catch {
  $at = $_.InvocationInfo.ScriptLineNumber; $file = $_.InvocationInfo.ScriptName; $message = $_.Exception.Message;
  if ($_.Exception -is [Management.Automation.ParseException]) {
    $first = $_.Exception.Errors[0]; $at = $first.Extent.StartLineNumber; $file = $first.Extent.File; $message = $first.Message
  };
  $fault = 'line ' + $at;
  if ($file -and $file -ne $env:ROS_NOTIFY_SCRIPT) { $fault += ' of ' + (Split-Path -Leaf $file) };
  $fault += ': ' + ($message -replace '\s+', ' ')
};
if ($env:ROS_NOTIFY_STRICT -and -not ($fault -or $hasEnded -or $global:LASTEXITCODE)) {
  $fault = 'a break or continue: it is in no loop, so it ended the script'
};
if ($fault) { $global:LASTEXITCODE = 1; [Console]::Error.WriteLine('@ERROR_MARK@' + $fault) };
# An exit here would lose a table that PowerShell still holds back, and all that was printed after it.
if ($global:LASTEXITCODE) { $host.SetShouldExit($global:LASTEXITCODE) };
# Or the exit code is 1 if the script's last statement reported an error.
$fault = $null
