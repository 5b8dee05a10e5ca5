<?xml version="1.0" encoding="UTF-8"?>
<!-- As fastdds.xml, but it listens on every interface. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="dvg" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <!-- What the autopilot node publishes comes by UDP. A subscriber that freezes can hold the lock of its shared memory,
       which stalls the publisher for a second. -->
  <data_reader profile_name="/dvg/odometry"><unicastLocatorList><locator><udpv4/></locator></unicastLocatorList></data_reader>
  <data_reader profile_name="/dvg/attitude_target"><unicastLocatorList><locator><udpv4/></locator></unicastLocatorList></data_reader>
  <data_reader profile_name="/dvg/camera_pose"><unicastLocatorList><locator><udpv4/></locator></unicastLocatorList></data_reader>
  <data_reader profile_name="/dvg/state"><unicastLocatorList><locator><udpv4/></locator></unicastLocatorList></data_reader>
  <data_reader profile_name="/dvg/controls"><unicastLocatorList><locator><udpv4/></locator></unicastLocatorList></data_reader>
  <data_reader profile_name="/sim/vehicle"><unicastLocatorList><locator><udpv4/></locator></unicastLocatorList></data_reader>
  <data_reader profile_name="/diagnostics"><unicastLocatorList><locator><udpv4/></locator></unicastLocatorList></data_reader>
</profiles>
