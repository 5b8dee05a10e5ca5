<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's default shared-memory segment is smaller than one image, which drops most of them. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <!-- It takes the ports first, so that ROS's own transport cannot listen on every interface. -->
    <transport_descriptor>
      <transport_id>loopback</transport_id>
      <type>UDPv4</type>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      <maxInitialPeersRange>32</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="dvg" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>loopback</transport_id>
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
