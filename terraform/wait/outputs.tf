output "handle" {
  description = "The handle as a CurlCli string, for ROS_HANDLE."
  value       = jsondecode(data.http.wait.response_body).Handle.CurlCli
  sensitive   = true
}

output "data" {
  description = "Each signal's data by its id. Whatever reads this waits for the verdict."
  value       = jsondecode(jsondecode(data.http.verdict.response_body).Data)
}
