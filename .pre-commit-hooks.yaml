- id: ros-mock-check
  name: ros-mock check
  description: Find what would make an Alibaba Cloud ROS stack hang
  entry: packaging/hook check --allow-none
  language: script
  files: (?i)\.(ya?ml|json|template|tf)$
  require_serial: true
- id: ros-mock-fix-check
  name: ros-mock fix --check
  description: Find a guard that is missing, edited or out of date
  entry: packaging/hook fix --check --allow-none
  language: script
  files: (?i)\.(ya?ml|json|template|tf)$
  require_serial: true
