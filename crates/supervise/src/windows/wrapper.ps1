# PowerShell's -File exits 0 after a program has failed, so a script is started by this.
# It goes on the command line: it has no double quotes, and its comments are left out.
# The supervisor drops this line. With no output at all, it knows that PowerShell never got here.
'ros-notify: started';
if ($env:ROS_NOTIFY_STRICT) { $ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true };
$global:LASTEXITCODE = 0;
# A break or continue that is in no loop of the script ends all its callers too, with exit code 0. This loop stops it.
$hasEnded = $false;
try { do { & $env:ROS_NOTIFY_SCRIPT ARGUMENTS; $hasEnded = $true } while ($false) } catch {
  $at = $_.InvocationInfo.ScriptLineNumber; $message = $_.Exception.Message;
  if ($_.Exception -is [Management.Automation.ParseException]) {
    $first = $_.Exception.Errors[0]; $at = $first.Extent.StartLineNumber; $message = $first.Message
  };
  [Console]::Error.WriteLine('ros-notify: error at line ' + $at + ': ' + ($message -replace '\s+', ' '));
  exit 1
};
if ($env:ROS_NOTIFY_STRICT -and -not $hasEnded -and -not $global:LASTEXITCODE) {
  [Console]::Error.WriteLine('ros-notify: error at a break or continue: it is in no loop, so it ended the script');
  exit 1
};
exit $global:LASTEXITCODE
